"""The joints, the bones between them, and where an estimate of a joint came from."""

from __future__ import annotations

from enum import IntEnum
from typing import Literal

Stroke = Literal["freestyle", "backstroke", "butterfly", "breaststroke", "none"]
ALTERNATING_STROKES: tuple[Stroke, ...] = ("freestyle", "backstroke")
"""Strokes whose arms are half a cycle apart, so that a cycle shows the key pose twice."""


def get_near_side(stroke: Stroke, heading: int) -> int | None:
    """Return 0 if the left side faces the camera, 1 if the right does, or None for heading 0."""
    return int((heading > 0) != (stroke == "backstroke")) if heading else None


class Joint(IntEnum):
    """Index along the joint axis of every array. Sides are the athlete's own."""

    HEAD = 0
    NECK = 1
    PELVIS = 2
    LEFT_SHOULDER = 3
    LEFT_ELBOW = 4
    LEFT_WRIST = 5
    LEFT_HIP = 6
    LEFT_KNEE = 7
    LEFT_ANKLE = 8
    LEFT_TOE = 9
    RIGHT_SHOULDER = 10
    RIGHT_ELBOW = 11
    RIGHT_WRIST = 12
    RIGHT_HIP = 13
    RIGHT_KNEE = 14
    RIGHT_ANKLE = 15
    RIGHT_TOE = 16


JOINT_COUNT = len(Joint)
JOINT_NAMES = tuple(joint.name.lower() for joint in Joint)
CENTRE_JOINTS = tuple(Joint)[: Joint.LEFT_SHOULDER]
LEFT_JOINTS = tuple(Joint)[Joint.LEFT_SHOULDER : Joint.RIGHT_SHOULDER]
RIGHT_JOINTS = tuple(Joint)[Joint.RIGHT_SHOULDER :]
OPPOSITE = [*CENTRE_JOINTS, *RIGHT_JOINTS, *LEFT_JOINTS]
"""Indexing a joint axis with this swaps the sides."""

_LEFT_BONES = (
    (Joint.NECK, Joint.LEFT_SHOULDER),
    (Joint.LEFT_SHOULDER, Joint.LEFT_ELBOW),
    (Joint.LEFT_ELBOW, Joint.LEFT_WRIST),
    (Joint.PELVIS, Joint.LEFT_HIP),
    (Joint.LEFT_HIP, Joint.LEFT_KNEE),
    (Joint.LEFT_KNEE, Joint.LEFT_ANKLE),
    (Joint.LEFT_ANKLE, Joint.LEFT_TOE),
)
BONES = (
    (Joint.PELVIS, Joint.NECK),
    (Joint.NECK, Joint.HEAD),
    *_LEFT_BONES,
    *((OPPOSITE[parent], OPPOSITE[child]) for parent, child in _LEFT_BONES),
)
"""(parent, child) pairs of a tree rooted at the pelvis, parents first."""


class Origin(IntEnum):
    """Where a joint's position came from, from least to most trusted."""

    ABSENT = 0
    ASSUMED = 1
    INTERPOLATED = 2
    OBSERVED = 3
    MARKED = 4
