"""The position and the lens of a scene's camera."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from swim_pose_ros.model.arrays import Floats
from swim_pose_ros.simulation.scene import LANE_WIDTH_M, Scene

_DECK_ELEVATION_DEG = 20.0
_STANDS_ELEVATION_DEG = 30.0
_STANDS_LANE_COUNT = 6
"""With this many athletes, the camera has risen from the deck to the stands."""
_UNDERWATER_ELEVATION_DEG = 14.0
_MAX_DEPTH_M = 1.5
_MARGIN_M = 0.9
"""Kept in view below the nearest lane and above the farthest."""
_BLOCK_MARGIN_M = 2.0
"""Kept in view behind the wall of a dive."""


@dataclass(frozen=True, eq=False)
class Framing:
    """In world coordinates. A following camera adds its own offset to x."""

    first_lane: int
    """The index of the first athlete's lane."""
    eye_m: Floats
    target_m: Floats
    focal: float
    """In image widths."""
    min_px_per_m: float
    """The image scale in the farthest athlete's lane."""

    def get_lane_origin(self, athlete_index: int) -> Floats:
        """Return the point on an athlete's centre line that a fixed camera faces."""
        return np.array([self.eye_m[0], (self.first_lane + athlete_index + 0.5) * LANE_WIDTH_M, 0])


def compute_framing(scene: Scene) -> Framing:
    """Return a side view that holds every athlete's lane."""
    extra_lane_count = max(len(scene.athletes) - 1, 0)
    if scene.underwater:
        distance_m = scene.distance_m or max(0.7 * scene.view_m, 3.0)
        first_lane = math.ceil(distance_m / LANE_WIDTH_M)
        eye_z_m = -min(distance_m * math.tan(math.radians(_UNDERWATER_ELEVATION_DEG)), _MAX_DEPTH_M)
    else:
        distance_m = scene.distance_m or max(1.5 * scene.view_m, 6.0) + 0.5 * extra_lane_count
        first_lane = 1
        elevations_deg = (_DECK_ELEVATION_DEG, _STANDS_ELEVATION_DEG)
        elevation_deg = np.interp(len(scene.athletes), (1, _STANDS_LANE_COUNT), elevations_deg)
        eye_z_m = distance_m * math.tan(math.radians(elevation_deg))

    ranges_m = distance_m + LANE_WIDTH_M * np.array([0, extra_lane_count])
    heights_m = np.array([[-_MARGIN_M], [_MARGIN_M]]) - 0.2 * scene.underwater
    pitches = np.arctan2(heights_m - eye_z_m, ranges_m)
    pitch = (pitches.max() + pitches.min()) / 2
    nearest_m, farthest_m = (ranges_m * math.cos(pitch) - eye_z_m * math.sin(pitch)).tolist()
    max_focal = scene.size[1] / scene.size[0] / 2 / math.tan(np.ptp(pitches) / 2)
    focal = min(nearest_m / scene.view_m, max_focal)

    centre_x_m = scene.pool_length_m / 2
    if scene.dive and scene.athletes:
        offset_m = max(centre_x_m + _BLOCK_MARGIN_M - scene.view_m / 2, 0)
        centre_x_m -= scene.athletes[0].heading * offset_m
    eye_m = np.array([centre_x_m, (first_lane + 0.5) * LANE_WIDTH_M - distance_m, eye_z_m])
    target_m = eye_m + np.array([0, math.cos(pitch), math.sin(pitch)])
    return Framing(first_lane, eye_m, target_m, focal, focal * scene.size[0] / farthest_m)
