"""Lens distortion in OpenCV's models, and its inverse."""

from __future__ import annotations

import numpy as np

from swim_pose_ros.model.arrays import Floats
from swim_pose_ros.model.calibration import COEFFICIENT_COUNTS, Lens
from swim_pose_ros.model.clip import Size
from swim_pose_ros.model.errors import InputError

NEWTON_ITERATIONS = 8
TOLERANCE_PX = 0.01
_DERIVATIVE_STEP = 1e-6
_TABLE_RADII = np.tan(np.radians(np.arange(0, 89.5, 0.5)))


def scale_lens(lens: Lens, size: Size) -> Lens:
    """Return `lens` for images of `size`, which must have the same aspect ratio."""
    if len(lens.distortion) not in COEFFICIENT_COUNTS.get(lens.model, ()):
        raise InputError(
            f"The camera info has {len(lens.distortion)} coefficients of model '{lens.model}'. "
            "Give 5 of plumb_bob, 8 of rational_polynomial or 4 of equidistant."
        )
    fx, _, cx, _, fy, cy, *_ = lens.matrix
    if min(fx, fy, *lens.size) <= 0:
        raise InputError("The camera info has no focal length or size. Calibrate the camera first.")
    if size == lens.uncropped_size:
        raise InputError(
            f"The camera info's roi selects {lens.size[0]}x{lens.size[1]} pixels, but the clip has "
            f"the whole sensor's {size[0]}x{size[1]}. Remove `roi` if the clip is not cropped."
        )
    scale = size[0] / lens.size[0]
    if abs(scale * lens.size[1] - size[1]) > 0.01 * size[1]:
        raise InputError(
            f"The camera info is for {lens.size[0]}x{lens.size[1]} images, but the clip's are "
            f"{size[0]}x{size[1]}. Calibrate the lens in the mode that the clip was filmed in."
        )
    cx, cy = (scale * (centre + 0.5) - 0.5 for centre in (cx, cy))
    matrix = (scale * fx, 0, cx, 0, scale * fy, cy, 0, 0, 1)
    return Lens(size, matrix, lens.model, lens.distortion)


def undistort_points(points_px: Floats, lens: Lens | None) -> Floats:
    """Map (..., 2) pixels to those of a pinhole camera with the same matrix.

    The result is NaN where the model has no inverse. This uses Newton's method, because the
    fixed-point iteration of `cv2.undistortPoints` converges slowly or diverges for a wide lens.
    """
    if lens is None:
        return points_px
    fx, _, cx, _, fy, cy, *_ = lens.matrix
    # CameraInfo puts a pixel's centre, not its corner, at whole coordinates.
    focal_px, centre_px = np.array([fx, fy]), np.array([cx, cy]) + 0.5
    distorted = (points_px - centre_px) / focal_px
    with np.errstate(all="ignore"):
        radii, distorted_radii = _tabulate_monotonic_range(lens)
        radius = np.linalg.norm(distorted, axis=-1, keepdims=True)
        ideal = distorted * np.interp(radius, distorted_radii, radii) / np.maximum(radius, 1e-12)
        for _ in range(NEWTON_ITERATIONS):
            ideal = ideal + _compute_newton_step(ideal, distorted, lens)
        error_px = np.linalg.norm((_distort(ideal, lens) - distorted) * focal_px, axis=-1)
        is_valid = (error_px < TOLERANCE_PX) & (np.linalg.norm(ideal, axis=-1) <= radii[-1])
    return np.where(is_valid[..., None], ideal * focal_px + centre_px, np.nan)


def _tabulate_monotonic_range(lens: Lens) -> tuple[Floats, Floats]:
    """Return ideal and distorted radii, up to the first maximum of the radial polynomial."""
    distorted_radii = _TABLE_RADII * _compute_radial_gain(_TABLE_RADII**2, lens)
    count = 1 + int(np.argmin(np.append(np.diff(distorted_radii) > 0, False)))
    return _TABLE_RADII[:count], distorted_radii[:count]


def _compute_newton_step(ideal: Floats, target: Floats, lens: Lens) -> Floats:
    current = _distort(ideal, lens)
    by_x, by_y = (
        (_distort(ideal + _DERIVATIVE_STEP * axis, lens) - current) / _DERIVATIVE_STEP
        for axis in np.eye(2)
    )
    # Cramer's rule gives NaN for one singular Jacobian, where np.linalg.solve would raise for all.
    error = target - current
    numerators = np.stack([_cross(error, by_y), _cross(by_x, error)], axis=-1)
    return np.asarray(numerators / _cross(by_x, by_y)[..., None])


def _cross(first: Floats, second: Floats) -> Floats:
    return np.asarray(first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0])


def _distort(ideal: Floats, lens: Lens) -> Floats:
    """Apply the model to (..., 2) normalised image coordinates."""
    squared_radius = np.square(ideal).sum(axis=-1, keepdims=True)
    distorted = ideal * _compute_radial_gain(squared_radius, lens)
    if lens.model == "equidistant":
        return distorted
    tangential = np.array([lens.distortion[3], lens.distortion[2]])
    projection = (ideal * tangential).sum(axis=-1, keepdims=True)
    return np.asarray(distorted + 2 * projection * ideal + squared_radius * tangential)


def _compute_radial_gain(squared_radius: Floats, lens: Lens) -> Floats:
    if lens.model == "equidistant":
        radius = np.maximum(np.sqrt(squared_radius), 1e-12)
        angle = np.arctan(radius)
        return np.asarray(angle * np.polyval([*lens.distortion[::-1], 1], angle**2) / radius)
    k1, k2, _, _, k3, k4, k5, k6 = (*lens.distortion, 0, 0, 0, 0)[:8]
    numerator = np.polyval([k3, k2, k1, 1], squared_radius)
    return np.asarray(numerator / np.polyval([k6, k5, k4, 1], squared_radius))
