"""What a swimmer is doing."""

from __future__ import annotations

from enum import IntEnum

from swim_pose_ros.model.skeleton import Stroke

STROKES: tuple[Stroke, ...] = ("freestyle", "backstroke", "butterfly", "breaststroke")


class Activity(IntEnum):
    """The first four values index `STROKES`."""

    FREESTYLE = 0
    BACKSTROKE = 1
    BUTTERFLY = 2
    BREASTSTROKE = 3
    GLIDE = 4
    """Streamlined, with or without kicking."""
    DIVE = 5
    TURN = 6
    REST = 7
