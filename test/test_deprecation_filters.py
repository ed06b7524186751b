"""A deprecation warning that our code causes is an error, in this process and in subprocesses."""

import io
import subprocess
import sys

import av
import numba
import pytest

CATEGORIES = [DeprecationWarning, PendingDeprecationWarning, FutureWarning]


def build_warning_source(module_name, category):
    """Return source code that emits a warning attributed to the module `module_name`."""
    statement = f"import warnings; warnings.warn('deprecated call', {category.__name__})"
    return f"exec({statement!r}, {{'__name__': {module_name!r}}})"


@pytest.mark.parametrize("category", CATEGORIES)
def test_warning_from_the_package_raises(category):
    with pytest.raises(category, match="deprecated call"):
        exec(build_warning_source("swim_pose_ros.io.video", category))


@pytest.mark.parametrize("category", CATEGORIES)
@pytest.mark.parametrize(
    ("module_name", "expected_status"), [("swim_pose_ros.io.video", 1), ("third_party", 0)]
)
def test_only_a_warning_from_the_package_fails_a_subprocess(module_name, expected_status, category):
    command = [sys.executable, "-c", build_warning_source(module_name, category)]
    process = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert process.returncode == expected_status, process.stderr


def test_deprecated_pyav_attribute_raises():
    with av.open(io.BytesIO(), "w", "mp4") as container:
        stream = container.add_stream("libx264", 25)
        with pytest.raises(DeprecationWarning, match="width"):
            _ = stream.width


def test_deprecated_numba_argument_type_raises():
    with pytest.raises(numba.NumbaPendingDeprecationWarning, match="reflected list"):
        numba.njit(lambda values: len(values))([1, 2])
