"""The clip and the ground truth that `simulate` returns."""

from dataclasses import replace

import numpy as np
import pytest

from swim_pose_ros.model.activity import STROKES, Activity
from swim_pose_ros.model.geometry import Box
from swim_pose_ros.model.skeleton import Joint
from swim_pose_ros.simulation.scene import Athlete, Scene, squad
from swim_pose_ros.simulation.swim import simulate


def test_a_frame_depends_only_on_the_seed_and_its_index():
    # Scenes of different durations share no cached frames.
    scene = Scene(size=(160, 90))
    in_order = [frame.bgr() for frame in simulate(scene).clip.frames(0, 20)]
    assert np.array_equal(in_order[19], simulate(replace(scene, duration_s=1)).clip.frame(19).bgr())
    assert not np.array_equal(in_order[19], simulate(replace(scene, seed=1)).clip.frame(19).bgr())


def test_drawing_on_a_frame_does_not_change_the_clip():
    clip = simulate(Scene(size=(160, 90))).clip
    clip.frame(0).bgr()[:] = 0
    assert clip.frame(0).bgr().any()


@pytest.mark.parametrize("stroke", STROKES)
@pytest.mark.parametrize("underwater", [False, True])
def test_the_clip_shows_the_trunk_and_legs_at_their_true_pixels(stroke, underwater):
    scene = Scene(stroke, (Athlete(skin=0.6),), underwater=underwater, splash=0)
    swim = simulate(scene)
    image = swim.clip.frame(40).bgr().astype(int)
    other_skin = simulate(replace(scene, athletes=(Athlete(skin=0),))).clip.frame(40).bgr()
    rows, columns = np.nonzero(np.abs(image - other_skin).max(axis=-1) > 25)
    points = swim.tracks[0].points_px[40]
    distances_px = np.linalg.norm(np.stack([columns, rows], -1)[:, None] + 0.5 - points, axis=-1)
    assert distances_px[:, [Joint.NECK, Joint.LEFT_KNEE, Joint.RIGHT_ANKLE]].min(axis=0).max() < 4
    # A hand extends 15 px beyond its wrist, and a reflection lies directly above or below.
    assert points[:, 0].min() - 18 < columns.min() < columns.max() < points[:, 0].max() + 18


def test_darker_skin_is_rendered_darker():
    def measure_brightness(skin):
        swim = simulate(Scene(athletes=(Athlete(skin=skin),), underwater=True, splash=0))
        x, y = swim.tracks[0].points_px[10, Joint.RIGHT_KNEE].astype(int)
        return swim.clip.frame(10).bgr()[y, x].sum()

    assert measure_brightness(0) > measure_brightness(0.5) > measure_brightness(1)


@pytest.mark.parametrize("heading", [1, -1])
@pytest.mark.parametrize("stroke", ["freestyle", "backstroke"])
def test_each_event_names_the_raised_arm(stroke, heading):
    swim = simulate(Scene(stroke, (Athlete(heading, rate_per_min=40),)))
    assert np.diff([hit.time_s for hit in swim.strokes]) == pytest.approx([0.75] * 4)
    for hit in swim.strokes:
        elbows = swim.joints_m[0][hit.frame, [Joint.LEFT_ELBOW, Joint.RIGHT_ELBOW]]
        raised, lowered = elbows[np.argsort(-elbows[:, 2])]
        assert hit.arm == ("near" if raised[1] < lowered[1] else "far")
        assert hit.heading == heading


def test_each_athlete_swims_their_own_stroke():
    swim = simulate(Scene("backstroke", (Athlete(), Athlete(stroke="butterfly"))))
    assert [set(each) for each in swim.activities] == [{Activity.BACKSTROKE}, {Activity.BUTTERFLY}]
    assert {hit.arm for hit in swim.strokes if hit.swimmer == "0"} == {"near", "far"}
    assert [hit.arm for hit in swim.strokes if hit.swimmer == "1"] == ["both"] * 3


def test_a_short_pool_keeps_turns_in_view_and_glides_have_no_strokes():
    swim = simulate(Scene(duration_s=60, pool_length_m=7.2))
    points = swim.tracks[0].points_px
    assert 0 < points[..., 0].min() < points[..., 0].max() < 640
    turns = np.diff([hit.heading for hit in swim.strokes]) != 0
    assert turns.sum() == 10
    assert np.diff([hit.time_s for hit in swim.strokes])[turns].min() > 2


def test_a_swimmer_who_leaves_a_fixed_view_has_no_further_strokes():
    swim = simulate(Scene(duration_s=10))
    exit_frame = np.argmax(swim.tracks[0].points_px[:, Joint.NECK, 0] > 640)
    assert 0 < exit_frame - swim.strokes[-1].frame < 25


@pytest.mark.parametrize("heading", [1, -1])
def test_a_dive_starts_in_view_and_above_the_water(heading):
    swim = simulate(Scene(athletes=(Athlete(heading),), dive=True))
    assert swim.activities[0][0] == Activity.DIVE
    assert swim.joints_m[0][0, :, 2].min() > 0
    assert all(Box(0, 0, 640, 360).contains(*point) for point in swim.tracks[0].points_px[0])


def test_a_following_camera_keeps_the_swimmer_at_the_centre():
    swim = simulate(Scene(following=True, duration_s=30))
    assert np.ptp(swim.joints_m[0][:, Joint.PELVIS, 0]) > 20
    assert np.abs(swim.tracks[0].points_px[:, Joint.PELVIS, 0] - 320).max() < 12


@pytest.mark.parametrize(
    ("lane_count", "size"), [(8, (128, 128)), (8, (361, 641)), (8, (3840, 2160)), (12, (640, 200))]
)
def test_every_lane_fits_an_image_of_any_size(lane_count, size):
    swim = simulate(Scene(athletes=squad(lane_count), size=size))
    assert swim.clip.frame(3).bgr().shape == (size[1], size[0], 3)
    necks = np.array([track.points_px[:, Joint.NECK] for track in swim.tracks])
    assert ((necks > 0) & (necks < size)).all()
    assert (np.diff(necks[..., 1], axis=0) < 0).all()
