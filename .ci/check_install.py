"""Check an installed copy of the package: `python check_install.py PATH_OF_SWIM_POSE`.

Run it with the installation's interpreter, in an empty directory outside the checkout.
"""

import csv
import json
import statistics
import subprocess
import sys
from pathlib import Path

import swim_pose_ros
from swim_pose_ros.experiments.demo import SCENE, VIDEO_NAME
from swim_pose_ros.simulation.swim import simulate

REPOSITORY = Path(__file__).resolve().parents[1]
RATE_TOLERANCE = 0.05


def check_package_files() -> None:
    """Every tracked file of the package is installed, including weights and web assets."""
    site_packages = Path(swim_pose_ros.__file__).resolve().parents[1]
    assert not site_packages.is_relative_to(REPOSITORY), f"imported from {site_packages}"
    command = ["git", "ls-files", "swim_pose_ros"]
    tracked = subprocess.check_output(command, cwd=REPOSITORY, text=True).splitlines()
    missing = [name for name in tracked if not (site_packages / name).is_file()]
    assert not missing, f"not installed: {missing}"


def read_rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def check_result(directory: Path, expected_command: str) -> None:
    """The result has the stroke count and the rate of the simulated swimmer."""
    command = json.loads((directory / "run.json").read_bytes())["verb"]
    assert command == expected_command, f"{command=}, {expected_command=}"
    count, expected_count = len(read_rows(directory / "strokes.csv")), len(simulate(SCENE).strokes)
    assert count == expected_count, f"{count=}, {expected_count=}"
    cycles = read_rows(directory / "cycles.csv")
    rate = statistics.median(float(cycle["rate_per_min"]) for cycle in cycles)
    expected_rate = SCENE.athletes[0].rate_per_min
    assert abs(rate / expected_rate - 1) < RATE_TOLERANCE, f"{rate=}, {expected_rate=}"
    assert read_rows(directory / "joints.csv"), "joints.csv has no rows"
    assert (directory / "report.html").stat().st_size, "report.html is empty"


def main(executable: str) -> None:
    check_package_files()
    subprocess.run([executable, "demo", "--out", "demo"], check=True)
    check_result(Path("demo/results"), "replay")
    subprocess.run([executable, "analyze", f"demo/{VIDEO_NAME}", "--out", "analysis"], check=True)
    check_result(Path("analysis"), "analyze")


if __name__ == "__main__":
    main(sys.argv[1])
