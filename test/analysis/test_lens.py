import cv2
import numpy as np
import pytest

from swim_pose_ros.analysis.calibration import calibrate
from swim_pose_ros.analysis.lens import undistort_points
from swim_pose_ros.model.calibration import CalibrationMarks, KnownLength, Lens
from swim_pose_ros.model.errors import InputError

SIZE = (1920, 1080)
MATRIX = (880, 0, 955, 0, 885, 545, 0, 0, 1)
NON_MONOTONIC_LENS = Lens(SIZE, MATRIX, "plumb_bob", (-0.3, 0.03, 0, 0, 0))
"""Its distorted radius peaks at 665 px and rises again from a radius of 2.1 focal lengths."""


def distort_with_opencv(ideal_px, lens):
    matrix = np.reshape(lens.matrix, (3, 3)).astype(float)
    rays = np.column_stack([ideal_px - 0.5, np.ones(len(ideal_px))]) @ np.linalg.inv(matrix).T
    project = cv2.fisheye.projectPoints if lens.model == "equidistant" else cv2.projectPoints
    pixels, _ = project(rays[:, None], np.zeros(3), np.zeros(3), matrix, np.array(lens.distortion))
    return pixels[:, 0] + 0.5


@pytest.mark.parametrize(
    ("model", "distortion"),
    [
        ("plumb_bob", (-0.26, 0.09, 0.001, -0.002, -0.011)),
        ("plumb_bob", (-0.35, 0.12, 0, 0)),
        ("plumb_bob", (0.4, 0.3, 0.002, 0.001, 0.1)),
        ("rational_polynomial", (0.6, 0.05, 0.001, 0.001, 0.001, 0.9, 0.15, 0.005)),
        ("equidistant", (0.05, -0.02, 0.01, -0.001)),
    ],
)
def test_undistortion_inverts_opencv_up_to_the_corners(model, distortion):
    lens = Lens(SIZE, MATRIX, model, distortion)
    pixels = np.stack(np.meshgrid(np.linspace(0, 1920, 33), np.linspace(0, 1080, 19)), axis=-1)
    ideal_px = undistort_points(pixels, lens)
    assert distort_with_opencv(ideal_px.reshape(-1, 2), lens) == pytest.approx(
        pixels.reshape(-1, 2), abs=0.01
    )
    assert (np.diff(ideal_px[..., 0], axis=1) > 0).all()


def test_pixels_without_an_inverse_are_nan():
    ideal_px = np.array([(955.5, 545.5), (1900, 545.5)])
    pixels = np.vstack([distort_with_opencv(ideal_px, NON_MONOTONIC_LENS), (0, 0), (np.nan, 5)])
    actual_px = undistort_points(pixels, NON_MONOTONIC_LENS)
    assert actual_px[:2] == pytest.approx(ideal_px, abs=0.01)
    assert np.isnan(actual_px[2:]).all()
    assert undistort_points(np.empty((0, 17, 2)), NON_MONOTONIC_LENS).shape == (0, 17, 2)


def test_calibration_mark_without_an_inverse_is_rejected():
    marks = CalibrationMarks(length=KnownLength(ends=((900, 500), (10, 20)), metres=5))
    with pytest.raises(InputError, match=r"pixel \[10.0, 20.0\] is outside"):
        calibrate(marks, NON_MONOTONIC_LENS, SIZE)


def test_known_length_accounts_for_non_square_pixels():
    lens = Lens((960, 1080), (440, 0, 480, 0, 880, 540, 0, 0, 1), "plumb_bob", (0,) * 5)
    marks = CalibrationMarks(length=KnownLength(ends=((100, 600), (500, 600)), metres=8))
    position_m = calibrate(marks, lens, lens.size).to_pool_m(np.array([150.0, 500]))
    assert position_m == pytest.approx((1, 1))
