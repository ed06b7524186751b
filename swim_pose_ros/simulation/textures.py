"""Procedural textures: the noise volume, and clutter and banners for walls and floors."""

from __future__ import annotations

import string
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from swim_pose_ros.model.arrays import Image
from swim_pose_ros.simulation.appearance import sample_colours
from swim_pose_ros.simulation.tracer.vectors import NOISE_SIDE, TEXTURE_SIDE

_NOISE_SIGMA_CELLS = 1.1


@cache
def create_noise_volume() -> NDArray[np.float32]:
    """Return (side, side, side, 2) periodic band-limited noise with unit variance."""
    white = np.random.default_rng(0).normal(size=(2, *[NOISE_SIDE] * 3))
    frequencies = np.meshgrid(*[np.fft.fftfreq(NOISE_SIDE)] * 3, indexing="ij")
    response = np.exp(-2 * (np.pi * _NOISE_SIGMA_CELLS) ** 2 * np.square(frequencies).sum(axis=0))
    smooth = np.fft.ifftn(np.fft.fftn(white, axes=(1, 2, 3)) * response, axes=(1, 2, 3)).real
    return np.ascontiguousarray(np.moveaxis(smooth / smooth.std(), 0, -1), np.float32)


def create_atlas(random: np.random.Generator, count: int) -> Image:
    """Return (count, side, side, 3) RGB textures."""
    return np.stack([_create_texture(random) for _ in range(count)])


def draw_text(random: np.random.Generator, image: Image, colour: list[float]) -> None:
    """Draw random characters at a random position and size."""
    text = "".join(
        random.choice(list(string.ascii_letters + string.digits), random.integers(2, 12))
    )
    corner = (random.uniform((-0.2, 0.1), (0.7, 1)) * image.shape[1::-1]).astype(int).tolist()
    font, thickness = int(random.integers(5)), int(random.integers(1, 5))
    size = float(np.exp(random.uniform(-0.9, 0.8)))
    cv2.putText(image, text, corner, font, size, colour, thickness, cv2.LINE_AA)


def _create_texture(random: np.random.Generator) -> Image:
    """Occluding shapes with power-law sizes, which have the statistics of photographs."""
    palette = 255 * sample_colours(random, int(random.integers(3, 24)))
    palette[1] = np.array([225, 165, 135]) * random.uniform(0.35, 1.05)
    image = np.full((TEXTURE_SIDE, TEXTURE_SIDE, 3), palette[0], np.uint8)
    count = int(np.exp(random.uniform(2, 7)))
    radii = np.minimum(random.uniform(2, 7) / np.sqrt(random.random(count)), 90)
    rectangle_fraction = random.uniform(-0.3, 1.3)
    for radius in np.sort(radii)[::-1]:
        colour = (random.choice(palette) * random.uniform(0.6, 1.1)).tolist()
        centre = random.integers(TEXTURE_SIDE, size=2)
        axes = (radius * np.exp(random.uniform(-0.8, 0.8, 2))).astype(int)
        if random.random() < rectangle_fraction:
            cv2.rectangle(image, (centre - axes).tolist(), (centre + axes).tolist(), colour, -1)
        else:
            angle = random.uniform(0, 180)
            cv2.ellipse(image, centre.tolist(), axes.tolist(), angle, 0, 360, colour, -1)
    for _ in range(random.integers(-3, 6)):
        draw_text(random, image, random.choice(palette).tolist())
    return np.asarray(cv2.GaussianBlur(image, (0, 0), random.uniform(0.4, 1.2)), np.uint8)
