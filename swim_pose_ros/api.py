"""The Python API. docs/api.md has examples. Other modules may change between releases."""

from pathlib import Path

from swim_pose_ros.io import marks as _marks_io
from swim_pose_ros.io.formats.exports import export
from swim_pose_ros.io.marks import read_marks
from swim_pose_ros.io.overwrite import check_output_file, is_marks_file
from swim_pose_ros.io.results import read_result
from swim_pose_ros.io.settings import read_settings
from swim_pose_ros.model.activity import Activity
from swim_pose_ros.model.clip import ArrayClip
from swim_pose_ros.model.errors import InputError
from swim_pose_ros.model.marks import Marks
from swim_pose_ros.model.result import Result
from swim_pose_ros.model.settings import Settings
from swim_pose_ros.model.skeleton import Joint, Origin
from swim_pose_ros.model.tracks import Trajectory
from swim_pose_ros.pipeline.batch import analyze_folder
from swim_pose_ros.pipeline.job import Job, open_job
from swim_pose_ros.pipeline.output import save
from swim_pose_ros.pipeline.stages import analyze, detect, track

__all__ = [
    "Activity",
    "ArrayClip",
    "InputError",
    "Job",
    "Joint",
    "Marks",
    "Origin",
    "Result",
    "Settings",
    "Trajectory",
    "analyze",
    "analyze_folder",
    "detect",
    "export",
    "open_job",
    "read_marks",
    "read_result",
    "read_settings",
    "save",
    "track",
    "write_marks",
]


def write_marks(path: Path | str, marks: Marks) -> None:
    """Write `marks` atomically. Replaces only a marks file, and keeps its YAML comments."""
    check_output_file(Path(path), is_marks_file)
    _marks_io.write_marks(path, marks)
