"""The lens that applies to a clip, and the detection of a wrong calibration point."""

from itertools import product

import cv2
import numpy as np
import pytest

from swim_pose_ros.io.bags.writer import write_bag
from swim_pose_ros.model.calibration import CalibrationMarks, KnownLength, KnownPoint
from swim_pose_ros.model.clip import ArrayClip
from swim_pose_ros.model.errors import InputError
from swim_pose_ros.model.marks import Marks
from swim_pose_ros.pipeline.calibration import check_calibration
from swim_pose_ros.pipeline.job import Job, open_job

CLIP = ArrayClip([np.zeros((720, 1280, 3), np.uint8)] * 2, 25)
GRID_M = np.array([(x, z) for x in (-3.0, 0.0, 3.0) for z in (-0.5, 0.5)])


def project_obliquely(pool_m):
    world = np.column_stack([pool_m * (1, -1), np.zeros(len(pool_m))])
    matrix = np.array([(900.0, 0, 640), (0, 900, 360), (0, 0, 1)])
    pose = np.array([0.3, 0.35, 0.02]), np.array([0.4, 0.2, 7])
    return cv2.projectPoints(world, *pose, matrix, None)[0][:, 0]


def project_orthographically(pool_m):
    return pool_m * (60, -57) + (640, 400)


def build_job(pixels, pool_m):
    pairs = zip(pixels.tolist(), pool_m.tolist(), strict=True)
    points = [KnownPoint(pixel=pixel, pool_m=position) for pixel, position in pairs]
    return Job(CLIP, Marks(calibration=CalibrationMarks(points=points)))


@pytest.mark.parametrize("project", [project_obliquely, project_orthographically])
@pytest.mark.parametrize("index", range(6))
def test_wrong_point_among_six_is_named(project, index):
    for axis, error_m in product(range(2), (-0.67, 0.67)):
        pool_m = GRID_M.copy()
        pool_m[index, axis] += error_m
        with pytest.raises(InputError, match=rf"point {index + 1} fits worst: .* is 0\.67 m from"):
            check_calibration(build_job(project(GRID_M), pool_m))


def test_smaller_outlier_is_a_warning():
    pool_m = GRID_M.copy()
    pool_m[3, 0] += 0.2
    job = build_job(project_obliquely(GRID_M), pool_m)
    calibration = check_calibration(job)
    [warning] = job.monitor.warnings
    assert "point 4 fits worst: its `pool_m` [0.2, 0.5] is 0.20 m from" in warning
    assert f"{calibration.residual_m:.3f} m" in warning


def test_points_that_cannot_be_left_out_are_named_as_alternatives():
    pixels = project_obliquely(GRID_M[:5])
    pixels[2] += (0, 60)
    with pytest.raises(InputError, match="An error in point 2 or 4 could"):
        check_calibration(build_job(pixels, GRID_M[:5]))


@pytest.mark.parametrize("project", [project_obliquely, project_orthographically])
def test_click_noise_is_accepted(project):
    for noise_px in np.random.default_rng(0).normal(0, 1, (50, 6, 2)):
        job = build_job(project(GRID_M) + noise_px, GRID_M)
        check_calibration(job)
        assert not job.monitor.warnings


@pytest.mark.parametrize(
    ("topic", "is_rectified"),
    [
        ("/image_rect", True),
        ("/camera/image_rect_color/compressed", True),
        ("/camera/infra1/image_rect_raw", True),
        ("/camera/image_rect/resized", True),
        ("/camera/left_rectified/compressed", True),
        ("/camera/image_undistorted", True),
        ("/zed/rgb/color/rect/image", True),
        ("/camera/image_raw", False),
        ("/camera/image_color/compressed", False),
        ("/camera/image_unrectified", False),
        ("/rect_pool/direct/image_corrected", False),
    ],
)
def test_rectified_topic_is_not_undistorted_again(tmp_path, topic, is_rectified):
    write_bag(tmp_path / "bag", CLIP, topic, "png" if topic.endswith("compressed") else "raw")
    lens_path = tmp_path / "lens.yaml"
    lens_path.write_text(
        "{width: 1280, height: 720, k: [700, 0, 640, 0, 700, 360, 0, 0, 1], d: [-0.3, 0.1, 0, 0]}"
    )
    length = KnownLength(ends=((140, 360), (1140, 360)), metres=10)
    marks = Marks(calibration=CalibrationMarks(length=length, camera_info=lens_path))
    job = open_job(tmp_path / "bag", marks)
    x_m, _ = check_calibration(job).to_pool_m(np.array([340.0, 360]))
    assert (abs(x_m - 2) < 1e-6) == is_rectified
    assert any("rectified" in warning for warning in job.monitor.warnings) == is_rectified
