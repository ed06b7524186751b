"""Frame numbers from the file names of annotated images."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress

_EXTENSION = re.compile(r"\.[a-z]\w*(\?.*)?$")
_HASH = re.compile(
    r"""
    \.rf\.[0-9a-z]+$                                  # Roboflow's suffix
    | ^(?=\d*[a-f])[0-9a-f]{8}-(?![0-9a-f]{4}-[0-9a-f]{4}-)  # Label Studio's prefix
    | [0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}       # UUID
    | (?<![0-9a-z])(?=\d*[a-f])[0-9a-f]{16,}(?![0-9a-z])
    """,
    re.VERBOSE,
)
_VIDEO_EXTENSION = re.compile(r"[._](mp4|m4v|m2ts|3gp|h26[45])(?![0-9a-z])")
_QUALIFIED_NUMBER = re.compile(
    r"""
    ((?:frame|img)[\s_-]?\d+ | (?<!\d)0\d{2,})
    (?:[\s_.@-]+(?:
        \(\d+\) | copy(?:\ \d+)? | \d+x\d* | \d+(?:p|k|fps) | (?:v|cam|camera|lane)\d\d?
        | (?=\d*[a-f]\d*[a-f])[0-9a-f]{8} | jpe?g | png
    ))+$
    """,
    re.VERBOSE,
)
"""A labelled or zero-padded number, followed by a copy count, resolution, version or short hash."""
_ROBOFLOW_VIDEO_FRAME = re.compile(r"_(mp4|mov|avi|mkv|webm)-\d+_jpg\.rf\.", re.IGNORECASE)


def parse_frame_number(image_name: str) -> int:
    """Return the last number in the file name, excluding hashes and qualifiers such as `(1)`."""
    file_name = re.split(r"[/\\]", image_name.strip().lower())[-1]
    stem = _VIDEO_EXTENSION.sub("", _HASH.sub("", _EXTENSION.sub("", file_name)))
    if numbers := re.findall(r"\d+", _QUALIFIED_NUMBER.sub(r"\1", stem)):
        return int(numbers[-1])
    raise ValueError(f"the image '{image_name}' has no frame number; name it like frame_000012.png")


def find_first_number(image_names: Iterable[str]) -> int:
    """Return the number of frame 0: 1 for a whole clip extracted by FFmpeg, and otherwise 0."""
    numbers = set()
    for name in image_names:
        if _ROBOFLOW_VIDEO_FRAME.search(name):
            return 0
        with suppress(ValueError):
            numbers.add(parse_frame_number(name))
    return int(len(numbers) > 1 and numbers == set(range(1, len(numbers) + 1)))
