"""The fixed appearance of a scene: a well-lit competition pool, and its athletes' swimwear."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from swim_pose_ros.model.arrays import Image
from swim_pose_ros.simulation.appearance import get_skin_colours
from swim_pose_ros.simulation.camera import normalize
from swim_pose_ros.simulation.framing import Framing
from swim_pose_ros.simulation.records import BODY, FRAME, Records
from swim_pose_ros.simulation.scene import LANE_WIDTH_M, Scene
from swim_pose_ros.simulation.textures import create_atlas

_MIN_LANE_COUNT = 8
_BANNER_COUNT = 4
# fmt: off
_POOL = {
    "has_water": 1, "lane_width_m": LANE_WIDTH_M, "depth_m": 2.0,
    "deck_height_m": 0.2, "deck_width_m": 4.0, "has_blocks": 1,
    "rope_radius_m": 0.05, "rope_segment_m": 2.0, "rope_disc_m": 0.12, "rope_duty": 0.25,
    "line_width_m": 0.125, "tile_m": 0.5, "tile_contrast": 0.2, "mottle": 0.03,
    "caustics": 0.15, "caustic_frequency": 2.5, "shadow": 0.3,
    "wall_texture_m": 5.0, "wall_contrast": 0.5,
    "wave_slope": 0.03, "wave_height_m": 0.012, "wave_frequency": 2.2, "wave_anisotropy": 0.8,
    "turbulence": 0.06, "reflectance": 0.7, "ambient": 0.6, "specular": 0.2,
    "foam_frequency": 12.0, "foam_softness": 1.0, "droplets": 0.5,
    "light": normalize(np.array([0.25, -0.45, 1])),
    "water_colour": (0.09, 0.56, 0.76), "tint": (0.85, 0.97, 1.0),
    "floor_colour": (0.42, 0.8, 0.92), "line_colour": (0.03, 0.13, 0.33),
    "deck_colour": (0.78, 0.78, 0.76), "edge_colour": (0.15, 0.3, 0.55),
    "wall_colour": (0.72, 0.78, 0.84), "sky_colour": (0.68, 0.8, 0.9),
    "foam_colour": (0.93, 0.98, 1.0),
    "rope_colour": (0.08, 0.2, 0.7), "rope_stripe_colour": (0.95, 0.95, 0.95),
    "rope_end_colour": (0.85, 0.1, 0.12), "rope_alternate_colour": (0.95, 0.8, 0.1),
}
_OUTFIT = {
    "leg_cover": 0.4, "top_cover": 0.15, "roughness": 0.06, "pattern_frequency": 10.0,
    "wake_length_m": 2.5, "wake_width_m": 0.3,
    "suit_colour": (0.04, 0.06, 0.14), "goggles_colour": (0.05, 0.05, 0.08),
}
_CAP_COLOURS = np.array([
    (0.85, 0.12, 0.12), (0.95, 0.95, 0.95), (0.07, 0.07, 0.09), (0.95, 0.8, 0.1), (0.1, 0.5, 0.2),
])
# fmt: on
_SKIN_EXPOSURE = 0.85
"""Keeps the lightest skin from clipping to white in direct light."""
_FOAM = 0.7
"""A typical splash is 1."""


def create_pool(scene: Scene, framing: Framing) -> Records:
    """Return one FRAME row with everything but the camera, the time and the bodies."""
    pool = np.zeros(1, FRAME)
    for name, value in _POOL.items():
        pool[name] = value
    pool["length_m"], pool["refractive_index"] = scene.pool_length_m, scene.refractive_index
    pool["rope_end_m"] = min(5, scene.pool_length_m / 5)
    pool["has_flags"] = scene.pool_length_m >= 15
    pool["lane_count"] = max(framing.first_lane + len(scene.athletes) + 1, _MIN_LANE_COUNT)
    pool["noise_offset"] = np.random.default_rng(scene.seed).normal(0, 10, 3)
    if scene.underwater:
        # The water clears with the camera's distance, which keeps the athletes' contrast constant.
        distance_m = framing.first_lane * LANE_WIDTH_M
        pool["absorption"], pool["water_gradient"] = 0.33 / distance_m, 0.5
        pool["tint"], pool["ambient"] = (1.2, 1.2, 1.25), 0.8
    else:
        pool["absorption"] = (0.5, 0.32, 0.3)
    return pool


def create_outfits(scene: Scene) -> Records:
    """Return a BODY row for each athlete."""
    outfits = np.zeros(len(scene.athletes), BODY)
    for name, value in _OUTFIT.items():
        outfits[name] = value
    skin_tones = np.array([athlete.skin for athlete in scene.athletes])
    outfits["skin_colour"] = outfits["shoe_colour"] = _SKIN_EXPOSURE * get_skin_colours(skin_tones)
    outfits["cap_colour"] = _CAP_COLOURS[(scene.seed + np.arange(len(outfits))) % len(_CAP_COLOURS)]
    outfits["foam"] = _FOAM * scene.splash
    return outfits


@lru_cache(maxsize=8)
def create_banners(seed: int) -> Image:
    """Return the texture atlas for the hall's walls."""
    return create_atlas(np.random.default_rng(seed), _BANNER_COUNT)
