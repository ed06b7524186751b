"""The ground truth of one athlete: joints in the pool and in the image, and stroke events."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from swim_pose_ros.model.arrays import Floats, Ints
from swim_pose_ros.model.geometry import Box
from swim_pose_ros.model.hits import Hit
from swim_pose_ros.model.skeleton import ALTERNATING_STROKES, Joint, Origin
from swim_pose_ros.model.tracks import PoseTrack
from swim_pose_ros.simulation.animation import Animation
from swim_pose_ros.simulation.camera import get_camera_axes, project_points
from swim_pose_ros.simulation.kinematics import compute_joints

_KEY_BOX_STATURES = (0.52, 0.56)
"""Width and height of a key pose's box."""
_KEY_BOX_OFFSETS = {"backstroke": (0.1, 0.42), "butterfly": (0.3, 0.0)}
"""How far ahead of the neck and above it the box is centred, in its own widths and heights."""
_DEFAULT_KEY_BOX_OFFSET = (0.1, 0.16)


class Truth(NamedTuple):
    track: PoseTrack
    joints_m: Floats
    activities: Ints
    strokes: tuple[Hit, ...]


def project_to_pixels(animation: Animation, times_s: Floats, points_m: Floats) -> Floats:
    """Return the (T, N, 2) pixels at which (T, N, 3) world points appear."""
    size = np.array(animation.scene.size)
    projected = project_points(animation.create_frames(times_s), points_m)
    return np.asarray(projected[..., :2] * size[0] + size / 2)


def compute_truth(animation: Animation, athlete_index: int) -> Truth:
    scene = animation.scene
    indices = np.arange(scene.frame_count)
    times_s = indices / scene.fps
    states = animation.compute_states(athlete_index, times_s)
    world_m = compute_joints(animation.styles[np.full(len(indices), athlete_index)], states)[0]
    joints_m = world_m - animation.framing.get_lane_origin(athlete_index)

    frames = animation.create_frames(times_s)
    axes = get_camera_axes(frames)
    depth_m = ((world_m - frames["eye"][:, None]) @ axes)[..., 2]
    px_per_m = frames["focal"] * scene.size[0] / depth_m[:, Joint.PELVIS]
    track = PoseTrack(
        str(athlete_index),
        indices,
        times_s,
        points_px=project_to_pixels(animation, times_s, world_m),
        confidence=np.ones(depth_m.shape),
        origin=np.full(depth_m.shape, Origin.OBSERVED, np.uint8),
        depth_hint_px=px_per_m[:, None] * (depth_m - depth_m[:, [Joint.PELVIS]]),
        points_3d=joints_m @ axes,
    )
    strokes = _find_strokes(animation, athlete_index, track, px_per_m)
    return Truth(track, joints_m, states["activity"].astype(int), tuple(strokes))


def _find_key_poses(animation: Animation, athlete_index: int) -> Iterator[tuple[float, bool]]:
    """Yield the time of each key pose of pure stroking, and whether it is the left arm's."""
    scene = animation.scene
    athlete = scene.athletes[athlete_index]
    period_s = 60 / athlete.rate_per_min
    arms = [(True, 0.0)]
    if scene.strokes[athlete_index] in ALTERNATING_STROKES:
        arms.append((False, 0.5 + athlete.right_lag))
    for is_left, phase in arms:
        first_s = (phase - athlete.phase) % 1 * period_s
        times_s = np.arange(first_s, (scene.frame_count - 1) / scene.fps, period_s)
        states = animation.compute_states(athlete_index, times_s)
        is_stroking = states["streamline"] + states["tuck"] + states["standing"] == 0
        yield from ((time_s, is_left) for time_s in times_s[is_stroking].tolist())


def _find_strokes(
    animation: Animation, athlete_index: int, track: PoseTrack, px_per_m: Floats
) -> Iterator[Hit]:
    scene = animation.scene
    athlete, stroke = scene.athletes[athlete_index], scene.strokes[athlete_index]
    lead, rise = _KEY_BOX_OFFSETS.get(stroke, _DEFAULT_KEY_BOX_OFFSET)
    for time_s, is_left in _find_key_poses(animation, athlete_index):
        frame = round(time_s * scene.fps)
        stature_px = athlete.height_m * float(px_per_m[frame])
        width, height = (statures * stature_px for statures in _KEY_BOX_STATURES)
        (neck_x, neck_y), (pelvis_x, _) = track.points_px[frame, [Joint.NECK, Joint.PELVIS]]
        heading = 1 if neck_x > pelvis_x else -1
        centre = float(neck_x + lead * heading * width), float(neck_y - rise * height)
        is_near = is_left == ((heading < 0) != (stroke == "backstroke"))
        if Box(0, 0, *scene.size).contains(*centre):
            yield Hit(
                frame,
                time_s,
                Box.around(centre, width, height),
                log_likelihood=0.0,
                score=1.0,
                swimmer=track.swimmer,
                mirrored=heading != scene.athletes[0].heading,
                heading=heading,
                arm=("near" if is_near else "far") if stroke in ALTERNATING_STROKES else "both",
            )
