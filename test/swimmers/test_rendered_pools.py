"""The tracker with the real networks, on rendered pools."""

from dataclasses import replace

import numpy as np
import pytest

from swim_pose_ros.model.clip import ArrayClip
from swim_pose_ros.model.errors import InputError
from swim_pose_ros.model.geometry import Box
from swim_pose_ros.model.hits import Detection, Hit
from swim_pose_ros.model.marks import Marks
from swim_pose_ros.model.skeleton import Joint
from swim_pose_ros.pipeline import stages, swimmer_stream
from swim_pose_ros.pipeline.cache import Cache
from swim_pose_ros.pipeline.job import Job
from swim_pose_ros.pipeline.live import look_ahead_poses
from swim_pose_ros.simulation.scene import Scene, squad
from swim_pose_ros.simulation.swim import simulate


def create_job(clip, **marks):
    return Job(clip, Marks(**marks))


def find_lane(trajectory, swim):
    """Return the index of the true swimmer whose head is nearest, and the error in torsos."""
    errors = []
    for truth in swim.tracks:
        head, neck, pelvis = truth.points_px[trajectory.frames, :3].swapaxes(0, 1)
        torso_px = np.median(np.linalg.norm(neck - pelvis, axis=1))
        errors.append(np.median(np.linalg.norm(trajectory.head_px - head, axis=1)) / torso_px)
    return int(np.argmin(errors)), min(errors)


@pytest.fixture(scope="module")
def race():
    swim = simulate(Scene(athletes=squad(6, seed=3), size=(896, 504), fps=10, duration_s=4.5))
    images = [frame.bgr() for frame in swim.clip.frames()]
    swim = replace(swim, clip=ArrayClip(images, swim.clip.fps))
    return swim, stages.analyze(create_job(swim.clip))


@pytest.fixture(scope="module")
def close_up():
    swim = simulate(Scene(underwater=True, following=True, view_m=4.5, size=(480, 270), fps=20))
    return swim, stages.estimate_poses(create_job(swim.clip), None)


def test_every_lane_gets_one_id_and_its_own_rate(race):
    swim, result = race
    matches = {each.swimmer: find_lane(each, swim) for each in result.poses.trajectories}
    assert sorted(lane for lane, _ in matches.values()) == list(range(6))
    assert max(error for _, error in matches.values()) < 0.4
    rates = {matches[each.swimmer][0]: each.mean("rate_per_min") for each in result.metrics}
    expected = dict(enumerate(athlete.rate_per_min for athlete in swim.scene.athletes))
    assert rates == pytest.approx(expected, rel=0.05)


def test_a_near_swimmer_gets_joints_and_a_named_stroke(close_up):
    swim, poses = close_up
    (track,), (trajectory,) = poses.tracks, poses.trajectories
    assert trajectory.stroke == "freestyle"
    assert len(poses.key_poses) == pytest.approx(len(swim.strokes), abs=1)
    truth = swim.tracks[0].points_px[track.frames]
    torso_px = np.linalg.norm(truth[0, Joint.NECK] - truth[0, Joint.PELVIS])
    errors = np.linalg.norm(track.points_px - truth, axis=-1)[track.measured] / torso_px
    assert track.measured.mean() > 0.5
    assert np.mean(errors < 0.3) > 0.8


@pytest.mark.parametrize("underwater", [False, True])
def test_an_empty_pool_has_no_swimmer(underwater):
    pool = simulate(Scene(athletes=(), underwater=underwater, fps=10, duration_s=3))
    poses = stages.estimate_poses(create_job(pool.clip), None)
    assert (poses.trajectories, poses.tracks, poses.key_poses) == ((), (), ())


def test_a_growing_clip_gives_the_same_result(close_up):
    swim, expected = close_up
    images, cache = [frame.bgr() for frame in swim.clip.frames()], Cache()
    for count in (1, 21, 60):
        look_ahead_poses(create_job(ArrayClip(images[:count], swim.clip.fps)), cache)
    poses = stages.estimate_poses(create_job(ArrayClip(images, swim.clip.fps)), None, cache)
    assert poses.key_poses == expected.key_poses
    assert np.array_equal(poses.tracks[0].points_px, expected.tracks[0].points_px)


def test_clicks_and_hits_select_and_name_swimmers_with_no_new_inference(race, monkeypatch):
    swim, cache = race[0], Cache()
    stages.estimate_poses(create_job(swim.clip), None, cache)
    monkeypatch.delattr(swimmer_stream.SwimmerStream, "advance")
    clicked = create_job(swim.clip, keyframes=(swim.keyframe(20, ("neck", "pelvis"), swimmer=2),))
    (trajectory,) = stages.estimate_poses(clicked, None, cache).trajectories
    assert (trajectory.swimmer, find_lane(trajectory, swim)[0]) == ("2", 2)

    necks = swim.tracks[1].points_px[:, Joint.NECK]
    hits = [Hit(n, n / 10, Box.around(necks[n], 40, 40), 0, 1, swimmer="ana") for n in (10, 30)]
    poses = stages.estimate_poses(create_job(swim.clip), Detection(tuple(hits)), cache)
    lanes = {each.swimmer: find_lane(each, swim)[0] for each in poses.trajectories}
    assert (lanes["ana"], len(lanes)) == (1, 6)


def test_strokes_need_no_download(close_up, monkeypatch):
    def fail_to_fetch(*_):
        raise InputError("The index is unreachable.")

    monkeypatch.setattr("swim_pose_ros.neural.weights.fetch_weights", fail_to_fetch)
    swim = close_up[0]
    job = create_job(swim.clip)
    poses = stages.estimate_poses(job, None)
    assert (poses.tracks, len(poses.trajectories)) == ((), 1)
    assert len(poses.key_poses) == pytest.approx(len(swim.strokes), abs=1)
    assert job.monitor.warnings == ["No joints are measured. The index is unreachable."]
