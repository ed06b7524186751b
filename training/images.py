"""The still images that training draws on: textures, photographs and overlays."""

from __future__ import annotations

import cv2
import numpy as np
import skimage.data

from swim_pose_ros.model.arrays import Image
from swim_pose_ros.simulation.appearance import sample_colours
from swim_pose_ros.simulation.textures import create_atlas, draw_text
from swim_pose_ros.simulation.tracer.vectors import TEXTURE_SIDE

PHOTOGRAPHS = ("astronaut", "chelsea", "coffee", "rocket", "camera", "brick", "grass", "gravel")
"""scikit-image's samples that are in the public domain or under CC0."""


def create_training_atlas(random: np.random.Generator, count: int) -> Image:
    """Return procedural textures, of which a third are replaced by parts of photographs."""
    atlas = create_atlas(random, count)
    photographs = [np.atleast_3d(getattr(skimage.data, name)()) for name in PHOTOGRAPHS]
    for index in range(0, count, 3):
        photograph = photographs[int(len(photographs) * random.random() ** 1.7)]
        zoom = np.exp(random.uniform(-1.5, 0.3))
        scaled = cv2.resize(photograph, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        matrix = cv2.getRotationMatrix2D((0, 0), random.choice([0, 0, random.uniform(0, 360)]), 1)
        matrix[:, 2] = random.uniform(-500, 500, 2)
        part = cv2.warpAffine(scaled, matrix, (TEXTURE_SIDE,) * 2, borderMode=cv2.BORDER_REFLECT)
        atlas[index] = np.atleast_3d(part) * random.uniform(0.6, 1, 3)
    return atlas


def create_overlays(random: np.random.Generator, count: int, side: int) -> Image:
    """Return (count, side, side, 4) captions, score boxes, poles and rails, premultiplied."""
    overlays = np.zeros((count, side, side, 4), np.uint8)
    for overlay in overlays:
        for kind in random.random(random.integers(1, 4)):
            colour = [*(255 * sample_colours(random, 1)[0]).tolist(), 255.0]
            point = random.integers(side, size=2)
            thickness = int(random.integers(1, 5))
            if kind < 0.5:
                draw_text(random, overlay, [255.0] * 4 if random.random() < 0.5 else colour)
            elif kind < 0.7:
                foot = (int(point[0] + random.integers(-30, 30)), side)
                cv2.line(overlay, point.tolist(), foot, colour, thickness, cv2.LINE_AA)
            elif kind < 0.85:
                corner = point + random.integers((8, 4), (70, 20))
                cv2.rectangle(overlay, point.tolist(), corner.tolist(), colour, -1)
            else:
                axes = random.integers((6, 20), (25, 70)).tolist()
                cv2.ellipse(
                    overlay, point.tolist(), axes, 0, 170, 370, colour, thickness, cv2.LINE_AA
                )
    return overlays
