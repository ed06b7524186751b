"""The swimmers of a result, whether known by a trajectory, a skeleton or hits alone."""

from __future__ import annotations

from collections import Counter, defaultdict

from swim_pose_ros.model.activity import STROKES
from swim_pose_ros.model.hits import Detection
from swim_pose_ros.model.skeleton import Stroke
from swim_pose_ros.model.tracks import Poses

UNKNOWN_STROKE = "unknown"
"""How tables and pages write a stroke of None."""


def get_swimmer_strokes(detection: Detection, poses: Poses) -> dict[str, Stroke | None]:
    """Return every swimmer's id with the stroke that they swim most, or None if it is unknown."""
    hit_strokes: dict[str, Counter[Stroke]] = defaultdict(Counter)
    for hit in (*detection.strokes, *poses.key_poses):
        hit_strokes[hit.swimmer].update([hit.stroke] if hit.stroke else [])
    tracked = {trajectory.swimmer: trajectory.stroke for trajectory in poses.trajectories}
    strokes: dict[str, Stroke | None] = {}
    for swimmer in (*tracked, *(track.swimmer for track in poses.tracks), *hit_strokes):
        counts = hit_strokes[swimmer]
        stroke = tracked.get(swimmer) or max(counts, key=counts.__getitem__, default=None)
        strokes[swimmer] = stroke if stroke in STROKES else get_shared_stroke(poses)
    return strokes


def get_shared_stroke(poses: Poses) -> Stroke | None:
    """Return the stroke of all swimmers, for the methods that assume one stroke per clip.

    With trajectories, `poses.stroke` is only the most common, so it applies to no one swimmer.
    """
    return poses.stroke if poses.stroke in STROKES and not poses.trajectories else None
