"""Builds the ROS messages for pip, with the CMakeLists.txt that colcon uses."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from setuptools import Distribution, Extension, setup
from setuptools.command.build_ext import build_ext

PACKAGE = "swim_pose_ros"
SOURCE = Path(__file__).resolve().parent
GENERATOR = find_spec("rosidl_adapter")
"""Found only on the platforms for which pyproject.toml asks for ROS."""

LOAD_TYPE_SUPPORT = """
# ROS opens these libraries by their bare names, which works once they are loaded.
import ctypes as _ctypes
import pathlib as _pathlib

for _library in _pathlib.Path(__file__).parent.glob("lib*typesupport*.so"):
    _ctypes.CDLL(str(_library))
"""


def install_with_cmake(build: Path, prefix: Path) -> None:
    ros = str(Path(GENERATOR.origin).parents[4])
    # pip builds against the Jazzy wheels, whichever distribution the shell has sourced.
    overrides = {"AMENT_PREFIX_PATH": ros, "CMAKE_PREFIX_PATH": ros, "ROS_DISTRO": "jazzy"}
    environment = {**os.environ, **overrides}
    options = {
        "BUILD_TESTING": "OFF",
        "CMAKE_INSTALL_PREFIX": prefix,
        "CMAKE_INSTALL_RPATH": "$ORIGIN;$ORIGIN/msg",
        "PYTHON_EXECUTABLE": sys.executable,
        "Python3_EXECUTABLE": sys.executable,
    }
    definitions = [f"-D{name}={value}" for name, value in options.items()]
    for arguments in (
        ["-S", SOURCE, "-B", build, "-G", "Ninja", *definitions],
        ["--build", build, "--target", "install"],
    ):
        subprocess.run(["cmake", *arguments], env=environment, check=True)


def copy_messages(prefix: Path, package: Path) -> None:
    [generated] = prefix.glob(f"lib/python*/*-packages/{PACKAGE}")
    messages = package / "msg"
    shutil.rmtree(messages, ignore_errors=True)
    messages.mkdir(parents=True)
    for file in (*generated.glob("msg/*.py"), *prefix.glob("lib/*.so")):
        shutil.copy(file, messages)
    for extension in generated.glob("*.so"):
        # Writing over a library would crash a running node that has it mapped.
        (package / extension.name).unlink(missing_ok=True)
        shutil.copy(extension, package)
    with (messages / "__init__.py").open("a") as module:
        module.write(LOAD_TYPE_SUPPORT)


class BuildMessages(build_ext):
    def run(self) -> None:
        root = SOURCE if self.editable_mode else Path(self.build_lib)
        with TemporaryDirectory() as scratch:
            install_with_cmake(Path(scratch, "build"), Path(scratch, "install"))
            copy_messages(Path(scratch, "install"), root / PACKAGE)

    # The extension exists only to mark the wheel as compiled; no file has its name.
    def get_outputs(self) -> list[str]:
        return []

    def get_output_mapping(self) -> dict[str, str]:
        return {}


class DistributionWithData(Distribution):
    # An editable install looks for this name, and skips the data files without it.
    has_data = Distribution.has_data_files


def shared(folder: str, pattern: str) -> tuple[str, list[str]]:
    files = sorted(str(file.relative_to(SOURCE)) for file in (SOURCE / folder).glob(pattern))
    return f"share/{PACKAGE}/{folder}", files


setup(
    ext_modules=[Extension(f"{PACKAGE}._messages", [])] if GENERATOR else [],
    distclass=DistributionWithData,
    cmdclass={"build_ext": BuildMessages},
    # Laid out as colcon does, so that `ros2 launch swim_pose_ros ...` finds the package.
    data_files=[
        ("share/ament_index/resource_index/packages", [f"cmake/{PACKAGE}"]),
        shared(".", "package.xml"),
        shared("launch", "*.py"),
        shared("config", "*.*"),
    ],
)
