"""requirements.lock agrees with pyproject.toml on every supported Python and platform."""

import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

REPOSITORY = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text(encoding="utf-8"))
PROJECT = PYPROJECT["project"]
LOCK_TEXT = (REPOSITORY / "requirements.lock").read_text(encoding="utf-8")
PYTHON_VERSIONS = list(
    SpecifierSet(PROJECT["requires-python"]).filter(f"3.{minor}" for minor in range(30))
)
PLATFORMS = [
    ("linux", "x86_64"),
    ("linux", "aarch64"),
    ("darwin", "x86_64"),
    ("darwin", "arm64"),
    ("win32", "AMD64"),
]
ENVIRONMENTS = [
    {
        "python_version": version,
        "python_full_version": f"{version}.0",
        "sys_platform": platform,
        "platform_machine": machine,
    }
    for version in PYTHON_VERSIONS
    for platform, machine in PLATFORMS
]


def parse_project_requirements():
    """Return the requirements of the package and its extras, without self-references."""
    groups = [PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()]
    requirements = [Requirement(line) for group in groups for line in group]
    return [requirement for requirement in requirements if requirement.name != PROJECT["name"]]


def parse_lock():
    """Return (pin, comment) pairs. The comment lists what requires the pinned package."""
    entries = re.findall(r"^([^#\s].*)\n((?: +#.*\n)*)", LOCK_TEXT, re.MULTILINE)
    return [(Requirement(line), comment) for line, comment in entries]


def select_applicable(requirements, environment):
    return [each for each in requirements if not each.marker or each.marker.evaluate(environment)]


def find_unsatisfied(requirements):
    """Return the requirements that lack a matching pin in at least one environment."""
    pins = [pin for pin, _ in parse_lock()]
    unsatisfied = set()
    for environment in ENVIRONMENTS:
        versions = {
            pin.name: str(pin.specifier).removeprefix("==")
            for pin in select_applicable(pins, environment)
        }
        for requirement in select_applicable(requirements, environment):
            version = versions.get(canonicalize_name(requirement.name))
            if version is None or version not in requirement.specifier:
                unsatisfied.add(str(requirement))
    return unsatisfied


def test_lock_satisfies_every_requirement():
    build_requirements = map(Requirement, PYPROJECT["build-system"]["requires"])
    requirements = [*parse_project_requirements(), *build_requirements]
    assert not find_unsatisfied(requirements), "run `make lock`"


@pytest.mark.parametrize("line", ["av<19", "unlocked-package", "ros-jazzy-rclpy"])
def test_wrong_version_missing_package_and_missing_platform_are_detected(line):
    assert find_unsatisfied([Requirement(line)]) == {line}


def test_lock_was_compiled_from_the_current_requirements():
    locked_names = {pin.name for pin, comment in parse_lock() if "pyproject.toml" in comment}
    expected_names = {canonicalize_name(each.name) for each in parse_project_requirements()}
    assert locked_names == expected_names, "run `make lock`"


def test_lock_has_only_exact_versions_and_no_url_or_path():
    assert all(re.fullmatch(r"==[\w.]+", str(pin.specifier)) for pin, _ in parse_lock())
    assert not re.findall(r".*[/\\].*", LOCK_TEXT)


@pytest.mark.parametrize(
    "name", ["ai-edge-litert", "av", "numba", "opencv-python-headless", "rosbags"]
)
def test_closely_used_library_excludes_its_next_major_version(name):
    requirement = next(each for each in parse_project_requirements() if each.name == name)
    locked_major = max(
        int(str(pin.specifier).removeprefix("==").split(".")[0])
        for pin, _ in parse_lock()
        if pin.name == name
    )
    assert f"{locked_major + 1}.0" not in requirement.specifier


@pytest.mark.parametrize("path", ["Makefile", "README.md", "docs/quickstart.md"])
def test_stated_python_range_equals_requires_python(path):
    text = (REPOSITORY / path).read_text(encoding="utf-8")
    assert f"Python {PYTHON_VERSIONS[0]} to {PYTHON_VERSIONS[-1]}" in text
