"""Random pools, lighting and outfits."""

from __future__ import annotations

import numpy as np

from swim_pose_ros.model.arrays import Bools, Floats
from swim_pose_ros.simulation.records import BODY, FRAME, Records

_SKIN_RGB = np.array(
    [
        (0.98, 0.82, 0.74),
        (0.88, 0.64, 0.51),
        (0.66, 0.44, 0.31),
        (0.42, 0.26, 0.18),
        (0.2, 0.13, 0.1),
    ]
)


class Sampler:
    """Draws `count` values at a time."""

    def __init__(self, random: np.random.Generator, count: int) -> None:
        self.random = random
        self.count = count

    def uniform(self, low: float | Floats = 0.0, high: float | Floats = 1.0) -> Floats:
        return np.asarray(low + (high - low) * self.random.random(self.count))

    def log_uniform(self, low: float | Floats, high: float | Floats) -> Floats:
        return np.asarray(np.exp(self.uniform(np.log(low), np.log(high))))

    def normal(self, sigma: float, *shape: int) -> Floats:
        return self.random.normal(0, sigma, (self.count, *shape))

    def bernoulli(self, probability: float | Floats) -> Bools:
        return self.random.random(self.count) < probability

    def colours(self) -> Floats:
        return sample_colours(self.random, self.count)


def convert_hsv(hue: Floats, saturation: Floats, value: Floats) -> Floats:
    """Return (N, 3) RGB. `hue` is in turns."""
    ramps = np.abs((hue[:, None] + (0, 2 / 3, 1 / 3)) % 1 * 6 - 3) - 1
    return np.asarray(value[:, None] * (1 + saturation[:, None] * (np.clip(ramps, 0, 1) - 1)))


def blend_colours(first: Floats, second: Floats | float, fraction: Floats | Bools) -> Floats:
    return np.asarray(first + fraction[:, None] * (second - first))


def sample_colours(random: np.random.Generator, count: int) -> Floats:
    """Return (count, 3) colours of manufactured things: often black or white, else saturated."""
    draw = Sampler(random, count)
    kind = draw.uniform()
    saturation = np.where(kind < 0.45, draw.uniform(0, 0.15), draw.uniform(0.3, 1))
    choices = [draw.uniform(0.02, 0.16), draw.uniform(0.65, 1)]
    value = np.select([kind < 0.27, kind < 0.45], choices, draw.uniform(0.2, 1))
    return convert_hsv(draw.uniform(), saturation, value)


def get_skin_colours(tones: Floats) -> Floats:
    """Return (N, 3) colours for tones from 0, the lightest, to 1, the darkest."""
    knots = np.linspace(0, 1, len(_SKIN_RGB))
    return np.stack([np.interp(tones, knots, channel) for channel in _SKIN_RGB.T], axis=-1)


def sample_outfits(random: np.random.Generator, skin_tones: Floats, is_clothed: Bools) -> Records:
    """Return BODY rows with swimwear, or with street clothes where `is_clothed`."""
    draw = Sampler(random, len(skin_tones))
    bodies = np.zeros(draw.count, BODY)
    skin = get_skin_colours(skin_tones) * (1 + draw.normal(0.04, 3))
    dark = convert_hsv(draw.uniform(0.55, 0.7), draw.uniform(0, 0.7), draw.uniform(0.02, 0.2))
    suit = blend_colours(draw.colours(), dark, draw.bernoulli(0.45))
    hair = np.outer(draw.log_uniform(0.15, 3), (0.26, 0.18, 0.11))
    is_wetsuit, has_top = draw.bernoulli(0.04), draw.bernoulli(0.45)
    shorts = np.where(draw.bernoulli(0.5), draw.uniform(0.3, 0.48), draw.uniform(0.02, 0.14))
    is_long = is_wetsuit | (is_clothed & draw.bernoulli(0.7))
    bodies["leg_cover"] = np.where(is_long, 0.95, shorts)
    bodies["top_cover"] = np.select(
        [is_wetsuit, is_clothed, has_top],
        [1.9, draw.uniform(0.85, 2), draw.uniform(0.55, 0.98)],
        draw.uniform(0.1, 0.22),
    )
    bodies["midriff"] = draw.bernoulli(0.12) * ~is_wetsuit * draw.uniform(0.1, 0.2)
    bodies["skin_colour"], bodies["suit_colour"] = skin, suit
    bodies["top_colour"] = blend_colours(suit, draw.colours(), is_clothed)
    bodies["pattern_colour"], bodies["pattern"] = draw.colours(), draw.bernoulli(0.3)
    bodies["pattern_frequency"] = draw.log_uniform(6, 35)
    has_cap = draw.bernoulli(np.where(is_clothed, 0.1, 0.82))
    bodies["cap_colour"] = blend_colours(hair, draw.colours(), has_cap)
    bodies["goggles_colour"] = blend_colours(0.5 * draw.colours(), 0.7 * skin, is_clothed)
    bodies["shoe_colour"] = blend_colours(skin, draw.colours(), is_clothed | draw.bernoulli(0.04))
    bodies["roughness"] = draw.uniform(0.03, 0.25)
    bodies["wake_length_m"] = draw.log_uniform(1.2, 7)
    bodies["wake_width_m"] = draw.uniform(0.22, 0.6)
    return bodies


def sample_pools(random: np.random.Generator, is_underwater: Bools) -> Records:
    """Return FRAME rows with everything but the camera, the time and the bodies."""
    draw = Sampler(random, len(is_underwater))
    frames = np.zeros(draw.count, FRAME)
    frames["has_water"], frames["refractive_index"] = 1, 1.333
    frames["noise_offset"] = draw.normal(10, 3)
    _sample_water(frames, draw, is_underwater)
    _sample_basin(frames, draw, is_underwater)
    _sample_hall(frames, draw)
    return frames


def _sample_water(frames: Records, draw: Sampler, is_underwater: Bools) -> None:
    hue = np.where(draw.bernoulli(0.8), draw.uniform(0.49, 0.6), draw.uniform(0.38, 0.68))
    saturation = draw.uniform(np.where(is_underwater, 0.5, 0.22), 1.1).clip(max=1)
    water = convert_hsv(hue, saturation, np.sqrt(draw.uniform(0.06, 0.95)))
    turbidity = np.where(is_underwater, draw.log_uniform(0.02, 0.3), draw.log_uniform(0.08, 1.2))
    frames["water_colour"] = water
    # A camera that balances white under water shows skin in its own colour.
    cast_strength = np.where(draw.bernoulli(0.35), 0.1, 1)
    red_absorption = cast_strength * draw.log_uniform(0.01, 0.35)
    frames["absorption"] = turbidity[:, None] + np.outer(red_absorption, (1, 0.1, 0))
    cast = blend_colours(
        np.ones(3),
        water / water.max(axis=1, keepdims=True),
        cast_strength * draw.uniform(0, 0.55 + 0.4 * is_underwater),
    )
    frames["tint"] = (
        cast * draw.uniform(0.6 - 0.3 * is_underwater, 1.2 + 0.3 * is_underwater)[:, None]
    )
    frames["water_gradient"] = draw.uniform(-0.3, 0.9) * np.where(is_underwater, 1, 0.2)
    frames["wave_slope"] = draw.log_uniform(0.012, np.where(is_underwater, 0.1, 0.14))
    frames["wave_height_m"] = draw.uniform(0.004, 0.035)
    frames["wave_frequency"] = draw.log_uniform(1, 6)
    frames["wave_anisotropy"] = draw.log_uniform(0.5, 1.7)
    frames["ripple"] = draw.uniform(-0.1, 0.9)
    frames["turbulence"] = draw.log_uniform(0.025, 0.3)
    frames["chop"] = draw.bernoulli(0.25) * draw.uniform(0.1, 0.8)
    frames["reflectance"] = draw.log_uniform(0.25, 1.5)
    frames["caustics"] = draw.bernoulli(0.35) * draw.log_uniform(0.08, 0.8)
    frames["caustic_frequency"] = draw.log_uniform(1.5, 7)
    white = blend_colours(np.ones(3), water, draw.uniform(0, 0.3 + 0.3 * is_underwater))
    frames["foam_colour"] = white * np.maximum(draw.uniform(0.65, 1.05), water.max(axis=1))[:, None]
    frames["foam_frequency"] = draw.log_uniform(5, 22)
    frames["foam_softness"] = draw.uniform(0.35, 2)
    frames["droplets"] = draw.uniform(-0.2, 0.9).clip(0)


def _sample_basin(frames: Records, draw: Sampler, is_underwater: Bools) -> None:
    frames["length_m"] = np.where(draw.bernoulli(0.6), 25, 50)
    frames["lane_width_m"] = draw.uniform(1.8, 2.6)
    frames["lane_count"] = draw.random.integers(4, 11, draw.count)
    frames["depth_m"] = draw.uniform(1.2, 3)
    water = frames["water_colour"]
    floor = blend_colours(water, draw.uniform(0.5, 1)[:, None], draw.uniform(0, 0.75) ** 2)
    frames["floor_colour"] = floor * draw.uniform(0.75, 1.35)[:, None]
    line = blend_colours(water, np.outer(draw.uniform(0, 0.4), (0, 0.2, 1)), draw.uniform(0.4, 1))
    frames["line_colour"] = blend_colours(line, draw.colours(), draw.bernoulli(0.15))
    frames["line_width_m"] = draw.bernoulli(0.85) * draw.uniform(0.08, 0.2)
    frames["tile_m"], frames["tile_contrast"] = draw.uniform(0.12, 0.6), draw.uniform(0, 0.65) ** 2
    frames["mottle"] = draw.uniform(0, 0.45) ** 2
    frames["sun_patch"] = draw.bernoulli(0.2 + 0.25 * is_underwater) * draw.log_uniform(0.15, 5)
    frames["floor_contrast"] = draw.bernoulli(0.3) * draw.uniform(0.2, 0.9)
    has_ropes = draw.bernoulli(np.where(is_underwater, 0.55, 0.88))
    frames["rope_radius_m"] = has_ropes * draw.uniform(0.035, 0.085)
    frames["rope_segment_m"] = draw.log_uniform(0.25, 8)
    frames["rope_duty"], frames["rope_disc_m"] = draw.uniform(-0.2, 0.6), draw.uniform(0.05, 0.16)
    frames["rope_end_m"] = draw.bernoulli(0.6) * 5
    for name in ("rope", "rope_stripe", "rope_end", "rope_alternate"):
        hue = draw.random.choice([0.0, 0.0, 0.13, 0.62], draw.count) + draw.normal(0.02)
        usual = convert_hsv(hue, draw.uniform(0.55, 1), draw.uniform(0.35, 1))
        usual = blend_colours(usual, 0.92, draw.bernoulli(0.5 if name == "rope_stripe" else 0.1))
        frames[f"{name}_colour"] = blend_colours(usual, draw.colours(), draw.bernoulli(0.2))


def _sample_hall(frames: Records, draw: Sampler) -> None:
    frames["deck_height_m"], frames["deck_width_m"] = draw.uniform(0.02, 0.45), draw.uniform(1.5, 7)
    frames["has_blocks"], frames["has_flags"] = draw.bernoulli(0.6), draw.bernoulli(0.5)
    grey = draw.uniform(0.2, 0.9)[:, None]
    frames["deck_colour"] = blend_colours(draw.colours(), grey, draw.uniform(0.2, 1))
    frames["edge_colour"], frames["wall_colour"] = draw.colours(), draw.colours()
    sky = blend_colours(draw.colours(), draw.uniform(0.1, 1)[:, None], draw.uniform(0.5, 1))
    frames["sky_colour"] = blend_colours(sky, frames["water_colour"], draw.uniform(0, 0.6))
    for name in ("wall", "deck", "floor"):
        frames[f"{name}_texture"] = draw.random.integers(4096, size=draw.count)
    frames["wall_texture_m"] = draw.log_uniform(2, 12)
    frames["wall_contrast"] = draw.uniform(0, 2).clip(max=1)
    frames["deck_contrast"] = draw.uniform(-0.8, 1).clip(0)
    frames["glare"] = draw.bernoulli(0.6) * draw.log_uniform(0.7, 20)
    frames["glare_size"] = draw.uniform(0, 0.18)
    light = draw.normal(0.55, 3) + np.array([0, 0, 1])
    light[:, 2] = np.abs(light[:, 2]) + 0.2
    frames["light"] = light / np.linalg.norm(light, axis=1, keepdims=True)
    frames["ambient"], frames["specular"] = draw.uniform(0.25, 0.85), draw.uniform(0, 0.75) ** 2
    frames["shadow"] = draw.uniform(-0.3, 1).clip(0)
