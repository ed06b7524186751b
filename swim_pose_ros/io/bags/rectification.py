"""Whether an image stream is already undistorted, which ROS states only in its names."""

import re

RECTIFIED_FRAME_ID = "camera_rectified_optical"
"""Marks a rectified clip that is replayed on `image_raw`."""
_TRANSPORT_SUFFIX = re.compile(r"/(compressed|compresseddepth|zstd)$")
_KEYWORD = r"(rect|rectified|undistort|undistorted)"
_BASE_NAME = re.compile(rf"(^|_){_KEYWORD}(_|$)")
_NAMESPACE = re.compile(rf"{_KEYWORD}|image_{_KEYWORD}(_\w+)?")


def is_rectified(topic: str, frame_id: str) -> bool:
    """True for `image_rect_color`, `image_undistorted/compressed`, `rect/image` and the like."""
    *namespaces, base_name = _TRANSPORT_SUFFIX.sub("", topic.lower()).split("/")
    return (
        frame_id == RECTIFIED_FRAME_ID
        or bool(_BASE_NAME.search(base_name))
        or any(map(_NAMESPACE.fullmatch, namespaces))
    )
