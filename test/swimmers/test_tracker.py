import numpy as np
import pytest

from swim_pose_ros.model.skeleton import Joint
from swim_pose_ros.swimmers.cuts import ShotDetector
from swim_pose_ros.swimmers.linking import link_tracklets
from swim_pose_ros.swimmers.tracklet import MotionFilter, Tracklet


def get_rows_px(track):
    return set(track.joints_px[track.is_observed, Joint.PELVIS, 1].tolist())


def list_shots(images):
    detector = ShotDetector(memory_sample_count=30)
    return [detector.get_shot(np.ascontiguousarray(image, np.uint8)) for image in images]


def test_eight_close_lanes_keep_their_ids_while_each_is_hidden_in_turn(plant, run_tracker):
    def get_bodies(sample):
        lanes = [lane for lane in range(8) if not 0 <= sample - 12 - 9 * lane < 6]
        return [plant(100 + (8 + 0.1 * lane) * sample, 200 + 20 * lane) for lane in lanes]

    tracks = run_tracker(get_bodies, 100)
    assert sorted(map(sorted, map(get_rows_px, tracks))) == [[200 + 20 * n] for n in range(8)]
    assert {(track.first, len(track.presence)) for track in tracks} == {(0, 100)}


def test_ids_survive_a_turn_with_a_long_glide(plant, run_tracker):
    def get_bodies(sample):
        if 40 <= sample < 80:
            return []
        heading = 1 if sample < 45 else -1
        return [plant(1000 - 9 * abs(sample - 45), y, heading) for y in (300, 340, 380)]

    tracks = run_tracker(get_bodies, 110)
    assert sorted(map(sorted, map(get_rows_px, tracks))) == [[300], [340], [380]]
    assert {(track.heading[0], track.heading[-1]) for track in tracks} == {(1, -1)}


def test_a_swimmer_who_appears_in_another_lane_gets_another_id(plant, run_tracker):
    def get_bodies(sample):
        y = 300 if sample < 30 else 420
        return [] if 30 <= sample < 50 else [plant(200 + 8 * sample, y)]

    assert [get_rows_px(track) for track in run_tracker(get_bodies, 80)] == [{300}, {420}]


def test_a_shaking_and_panning_camera_keeps_the_id(plant, run_tracker):
    def get_bodies(sample):
        return [plant(600 + 250 * np.sin(sample / 9), 300 + 20 * np.sin(sample / 2))]

    (track,) = run_tracker(get_bodies, 100)
    assert track.is_observed.sum() == 100


def test_a_cut_starts_a_new_id(plant, run_tracker):
    tracks = run_tracker(lambda sample: [plant(500, 300)], 40, cut_at=22)
    assert [(track.first, len(track.presence)) for track in tracks] == [(0, 22), (22, 18)]


def test_a_tracklet_that_takes_over_from_another_keeps_the_id(plant):
    def create(samples, lead_px, y):
        tracklet = Tracklet(0, MotionFilter(np.zeros(2), 100))
        tracklet.add_detector_score(0.6)
        for sample in samples:
            tracklet.add(sample, plant(100 + 8 * sample + lead_px, y))
        return tracklet

    first, successor = create(range(40), 0, 300), create(range(30, 80), 60, 302)
    neighbour = create(range(28, 80), 0, 325)
    assert link_tracklets([first, neighbour, successor], 10) == [[first, successor], [neighbour]]


def test_a_late_detection_is_followed_backwards(plant, run_tracker):
    (track,) = run_tracker(lambda sample: [plant(100 + 8 * sample, 300)], 30, first_detection=12)
    assert (track.first, track.is_observed.sum()) == (0, 30)


def test_a_seed_starts_a_track_that_the_detector_misses(plant, run_tracker):
    def get_bodies(sample):
        return [plant(100 + 8 * sample, 300)]

    assert not run_tracker(get_bodies, 30, first_detection=99)
    (track,) = run_tracker(get_bodies, 30, first_detection=99, seeds=[(10, plant(190, 305))])
    assert track.is_observed.sum() == 30


def test_a_swimmer_who_leaves_the_image_is_not_reported_outside_it(plant, run_tracker):
    (track,) = run_tracker(lambda sample: [plant(1100 + 10 * sample, 300)], 40)
    assert 1250 < np.nanmax(track.joints_px[:, Joint.PELVIS, 0]) < 1280


@pytest.mark.parametrize("step_px", [0, 6, 25])
def test_a_pan_is_no_cut_but_another_scene_is(step_px):
    random = np.random.default_rng(1)
    first, second = np.repeat(np.repeat(random.integers(256, size=(2, 3, 20, 3)), 120, 1), 120, 2)
    images = [first[:, step_px * index :][:, :640] for index in range(20)] + [second[:, :640]] * 3
    assert list_shots(images) == [0] * 20 + [1] * 3


@pytest.mark.parametrize(("occluded_count", "expected_shot"), [(10, 0), (40, 2)])
def test_a_shot_resumes_only_after_a_brief_occlusion(occluded_count, expected_shot):
    pool, passer_by = np.random.default_rng(1).integers(256, size=(2, 24, 40, 3))
    assert list_shots([pool] * 5 + [passer_by] * occluded_count + [pool])[-1] == expected_shot
