"""The record layouts that describe a frame to the ray tracer."""

from __future__ import annotations

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Records = NDArray[Any]
"""A structured array, or one of its rows inside compiled code."""


def define_record(scalars: str, vectors: str = "", **arrays: tuple[int, ...]) -> np.dtype[np.void]:
    """Return a float32 layout from space-separated names of scalars and 3-vectors."""
    shapes = dict.fromkeys(scalars.split(), ()) | dict.fromkeys(vectors.split(), (3,))
    fields = [(name, np.float32, shape) for name, shape in {**shapes, **arrays}.items()]
    return np.dtype(fields, align=True)


FRAME = define_record(
    # `focal` is in image widths. The frame's bodies are rows first_body to stop_body.
    "time_s focal first_body stop_body "
    # Without water the whole floor is deck, with a mat of half-length mat_m at mat_centre.
    "has_water refractive_index length_m lane_width_m lane_count depth_m mat_m "
    "deck_height_m deck_width_m has_blocks has_flags "
    "rope_radius_m rope_segment_m rope_disc_m rope_end_m rope_duty "
    "line_width_m tile_m tile_contrast mottle caustics caustic_frequency sun_patch shadow "
    "wall_texture wall_texture_m wall_contrast deck_texture deck_contrast floor_texture "
    "floor_contrast wave_slope wave_height_m wave_frequency wave_anisotropy ripple turbulence "
    "chop reflectance glare glare_size ambient specular "
    "foam_frequency foam_softness droplets water_gradient",
    "eye forward right down noise_offset light mat_centre absorption water_colour tint "
    "floor_colour line_colour deck_colour edge_colour wall_colour sky_colour foam_colour "
    "rope_colour rope_stripe_colour rope_end_colour rope_alternate_colour",
)

BODY = define_record(
    # Clothing covers the surface coordinates from -leg_cover to top_cover; see `figure`.
    "leg_cover top_cover midriff pattern pattern_frequency roughness "
    "foam wake_length_m wake_width_m wake_speed",
    "box_min box_max spray_min spray_max pelvis direction "
    "skin_colour suit_colour top_colour pattern_colour cap_colour goggles_colour shoe_colour",
)

CAPSULE = define_record("start_radius end_radius material start_cover end_cover", "start end")
"""A tapered capsule."""

BLOB = define_record("radius_m height_m density", "centre")
"""A Gaussian cloud of spray above the surface, and of bubbles below it."""


class Material(IntEnum):
    SKIN = 0
    CAP = 1
    GOGGLES = 2
    FOOT = 3


class World(NamedTuple):
    """Everything that the tracer needs for a batch of frames."""

    frames: Records
    """(F,) FRAME"""
    bodies: Records
    """(B,) BODY"""
    capsules: Records
    """(B, C) CAPSULE"""
    blobs: Records
    """(B, S) BLOB"""
