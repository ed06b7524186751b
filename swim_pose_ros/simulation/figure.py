"""Flesh on a skeleton, as tapered capsules.

Each capsule end has a surface coordinate that clothing is cut by: -1 at the ankles, 0 at the hips,
1 at the neck and 2 at the wrists.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from swim_pose_ros.model.arrays import Floats
from swim_pose_ros.model.skeleton import JOINT_COUNT, LEFT_JOINTS, RIGHT_JOINTS, Joint
from swim_pose_ros.simulation.camera import normalize
from swim_pose_ros.simulation.records import CAPSULE, Material, Records

_BASIS = np.eye(JOINT_COUNT + 8)
"""A point is a weighted sum of the joints and of these vectors, each one stature long."""
_CHEST, _BELLY, _FACE, _EAR, _CROWN, _BUN, _LEFT_FIN, _RIGHT_FIN = _BASIS[JOINT_COUNT:]
_BARE = 9.0
_SHAPES = ("girth", "hips", "bust", "hair", "fins")


class _Knot(NamedTuple):
    weights: Floats
    radius: float
    """As a fraction of stature."""
    cover: float = _BARE
    growth: tuple[float, ...] = (1, 0, 0, 0, 0)
    """The radius's relative change for each of `_SHAPES`."""


def _interpolate(start: Floats, end: Floats, fraction: float) -> Floats:
    return start + fraction * (end - start)


def _define_chains() -> list[tuple[Material, list[_Knot]]]:
    head, neck, pelvis = _BASIS[:3]
    rigid, hips = (0.15, 0, 0, 0, 0), (1, 1, 0, 0, 0)

    def on_head(front: float, left: float, up: float, radius: float) -> _Knot:
        return _Knot(head + front * _FACE + left * _EAR + up * _CROWN, radius, growth=rigid)

    bun = _Knot(head - 0.03 * _FACE + _BUN, 0.02, growth=(0, 0, 0, 0.9, 0))
    chains = [
        (Material.SKIN, [_Knot(neck - 0.008 * _CHEST, 0.036), on_head(-0.008, 0, -0.03, 0.031)]),
        (Material.SKIN, [on_head(0.008, 0, 0, 0.045), on_head(0.028, 0, -0.046, 0.024)]),
        (Material.SKIN, [on_head(0.048, 0, -0.004, 0.006), on_head(0.058, 0, -0.023, 0.009)]),
        (Material.CAP, [on_head(-0.013, 0, 0.008, 0.048), on_head(0.007, 0, 0.019, 0.046)]),
        (Material.CAP, [on_head(-0.02, 0, 0.005, 0.03), bun]),
        (Material.GOGGLES, [on_head(0.043, y, -0.001, 0.011) for y in (-0.024, 0.024)]),
        (
            Material.SKIN,
            [
                _Knot(_interpolate(neck, pelvis, 0.2) + 0.004 * _CHEST, 0.06, 0.8),
                _Knot(
                    _interpolate(neck, pelvis, 0.88) + 0.008 * _BELLY, 0.051, 0.12, (2, 0, 0, 0, 0)
                ),
            ],
        ),
    ]
    for side, fin in ((LEFT_JOINTS, _LEFT_FIN), (RIGHT_JOINTS, _RIGHT_FIN)):
        shoulder, elbow, wrist, hip, knee, ankle, toe = _BASIS[list(side)]
        top, bottom = _interpolate(neck, shoulder, 0.5), _interpolate(pelvis, hip, 0.6)
        breast = _interpolate(top, bottom, 0.22) + 0.03 * _CHEST
        seat = _interpolate(pelvis, hip, 0.8) - 0.012 * _BELLY
        skin = [
            [
                _Knot(_interpolate(top, bottom, 0.18), 0.056, 0.82),
                _Knot(_interpolate(top, bottom, 0.7), 0.045, 0.3),
                _Knot(seat, 0.056, 0, hips),
                _Knot(_interpolate(hip, knee, 0.4), 0.046, -0.2, hips),
                _Knot(knee, 0.029, -0.5),
                _Knot(_interpolate(knee, ankle, 0.3) - 0.005 * _BELLY, 0.033, -0.65),
                _Knot(ankle, 0.017, -1),
            ],
            [_Knot(breast, 0.03, 0.76, (1, 0, 0.45, 0, 0)), _Knot(shoulder, 0.028, 1.05)],
            [
                _Knot(_interpolate(neck, pelvis, -0.06) - 0.012 * _CHEST, 0.03, 1),
                _Knot(shoulder, 0.035, 1.05),
                _Knot(_interpolate(shoulder, elbow, 0.5), 0.028, 1.25),
                _Knot(elbow, 0.021, 1.5),
                _Knot(_interpolate(elbow, wrist, 0.27), 0.024, 1.63),
                _Knot(wrist, 0.014, 2),
                _Knot(_interpolate(elbow, wrist, 1.3), 0.02, 2.3, rigid),
                _Knot(_interpolate(elbow, wrist, 1.65), 0.009, 2.5, rigid),
            ],
        ]
        tip = _Knot(_interpolate(ankle, toe, 1.1) + fin, 0.013, growth=(0, 0, 0, 0, 2))
        chains += [(Material.SKIN, knots) for knots in skin]
        chains.append((Material.FOOT, [_Knot(_interpolate(ankle, toe, 0.12), 0.023), tip]))
    return chains


_SEGMENTS = [(material, ends) for material, knots in _define_chains() for ends in pairwise(knots)]


def build_capsules(styles: Records, joints: Floats, left_ear: Floats) -> Records:
    """Return (N, C) CAPSULE rows for (N, J, 3) joints."""
    spine = normalize(joints[:, Joint.NECK] - joints[:, Joint.PELVIS])
    crown = normalize(joints[:, Joint.HEAD] - joints[:, Joint.NECK])
    face = normalize(np.cross(left_ear, crown))
    chest, belly = (
        normalize(np.cross(joints[:, left] - joints[:, right], spine))
        for left, right in (
            (Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER),
            (Joint.LEFT_HIP, Joint.RIGHT_HIP),
        )
    )
    bun = -styles["hair"][:, None] * (0.03 * face + 0.04 * crown)
    fins = [
        0.13 * styles["fins"][:, None] * normalize(joints[:, side[-1]] - joints[:, side[-2]])
        for side in (LEFT_JOINTS, RIGHT_JOINTS)
    ]
    vectors = np.stack([chest, belly, face, np.cross(crown, face), crown, bun, *fins], axis=1)
    basis = np.concatenate([joints, vectors * styles["height_m"][:, None, None]], axis=1)
    shapes = np.stack([styles[name] for name in _SHAPES], axis=-1)

    capsules = np.empty((len(joints), len(_SEGMENTS)), CAPSULE)
    capsules["material"] = [material for material, _ in _SEGMENTS]
    for index, name in enumerate(("start", "end")):
        weights, radii, covers, growth = map(
            np.array, zip(*(ends[index] for _, ends in _SEGMENTS), strict=True)
        )
        capsules[name], capsules[f"{name}_cover"] = weights @ basis, covers
        capsules[f"{name}_radius"] = np.outer(styles["height_m"], radii) * (1 + shapes @ growth.T)
    return capsules
