"""Aiming the pinhole camera of a frame, and projecting points through the water surface."""

from __future__ import annotations

import numpy as np

from swim_pose_ros.model.arrays import Floats
from swim_pose_ros.simulation.records import Records

_BISECTION_STEPS = 20


def normalize(vectors: Floats) -> Floats:
    return np.asarray(
        vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + 1e-12)[..., None]
    )


def aim_cameras(frames: Records, eyes: Floats, targets: Floats, roll_rad: Floats | float) -> None:
    """Set the camera pose of each of (F,) frames so that its target is at the image centre."""
    forward = normalize(targets - eyes)
    level = normalize(np.cross(forward, (0, 0, 1)))
    roll = np.reshape(roll_rad, (-1, 1))
    right = np.cos(roll) * level + np.sin(roll) * np.cross(forward, level)
    frames["eye"], frames["forward"] = eyes, forward
    frames["right"], frames["down"] = right, np.cross(forward, right)


def get_camera_axes(frames: Records) -> Floats:
    """Return (F, 3, 3) matrices whose columns point right, down and forward."""
    return np.stack([frames["right"], frames["down"], frames["forward"]], axis=-1)


def refract_points(frames: Records, points: Floats) -> Floats:
    """Return where (F, N, 3) points appear to be: a camera in air sees submerged ones raised.

    Each result lies on the ray that leaves the camera, at the point's own horizontal range.
    """
    eyes = frames["eye"][:, None].astype(float)
    height, depth = eyes[..., 2], -points[..., 2]
    reach = np.linalg.norm((points - eyes)[..., :2], axis=-1) + 1e-9
    index = frames["refractive_index"][:, None]
    # Snell's law, by bisection on the horizontal distance that the ray travels under water.
    submerged, step = reach / 2, reach / 4
    for _ in range(_BISECTION_STEPS):
        in_air = reach - submerged
        is_short = in_air / np.hypot(in_air, height) > index * submerged / np.hypot(
            submerged, depth
        )
        submerged, step = submerged + np.where(is_short, step, -step), step / 2
    apparent = points.copy()
    is_refracted = (height > 0) & (depth > 0)
    apparent[..., 2] = np.where(is_refracted, -height * submerged / (reach - submerged), -depth)
    return apparent


def project_points(frames: Records, points: Floats) -> Floats:
    """Return (F, N, 3): x and y in image widths from the image centre, and depth in metres."""
    local = (refract_points(frames, points) - frames["eye"][:, None]) @ get_camera_axes(frames)
    local[..., :2] *= frames["focal"][:, None, None] / np.maximum(local[..., 2:], 0.05)
    return np.asarray(local)
