"""Where a swimmer throws up spray and drags down bubbles."""

from __future__ import annotations

import numpy as np

from swim_pose_ros.model.activity import Activity
from swim_pose_ros.model.arrays import Floats
from swim_pose_ros.model.skeleton import LEFT_JOINTS, RIGHT_JOINTS, Joint
from swim_pose_ros.simulation.records import BLOB, Records

BLOB_COUNT = 17
_ENTRY_PHASES = np.array([0.15, 0.2, 0.97, 0.2])
"""By stroke, when the left hand enters the water or lunges forward."""
_KICK_GAINS = np.array([1, 0.9, 1.1, 0.35])


def build_blobs(states: Records, joints: Floats, foam: Floats, variation: Floats) -> Records:
    """Return (N, BLOB_COUNT) BLOB rows.

    `foam` (N,) scales the splash, with 1 typical. `variation` (N, BLOB_COUNT, 6) is standard
    normal noise that stays constant for one swimmer.
    """
    stroke, speed = states["stroke"].astype(int), states["speed_m_s"]
    ahead = np.stack([np.cos(states["yaw_rad"]), np.sin(states["yaw_rad"]), 0 * speed], axis=-1)
    stroking = (1 - states["streamline"]) * (1 - states["standing"]) * (1 - states["tuck"])
    moving = np.minimum(speed + states["tuck"], 1) + 0.1
    pelvis, flat = joints[:, Joint.PELVIS], np.array([1, 1, 0])
    rows: list[tuple[Floats, Floats | float, Floats | float, Floats]] = []

    def near_surface(joint: int, reach_m: float) -> Floats:
        return np.asarray(np.exp(-np.square(joints[:, joint, 2] / reach_m)) * moving)

    for side, (shoulder, _, wrist, _, _, ankle, _) in enumerate((LEFT_JOINTS, RIGHT_JOINTS)):
        delay = _ENTRY_PHASES[stroke] + 0.5 * side * (stroke <= Activity.BACKSTROKE)
        age_s = (states["phase"] - delay) % 1 * states["period_s"]
        onset = np.minimum(age_s / 0.08, 1) * stroking
        entry = joints[:, shoulder] * flat + ahead * (0.45 - speed * age_s)[:, None]
        plume_m = 0.05 + 0.25 * np.sin(np.pi * np.minimum(age_s / 0.55, 1))
        sunk = entry - np.outer(np.minimum(0.7 * age_s, 0.3), (0, 0, 1))
        kick = _KICK_GAINS[stroke] * near_surface(ankle, 0.3)
        rows += [
            (entry, 0.13 + 0.25 * age_s, plume_m, 1.5 * onset * np.exp(-age_s / 0.45)),
            (sunk, 0.13, 0.25, 0.5 * onset * np.exp(-age_s / 0.7)),
            (joints[:, wrist], 0.09, 0.1, 0.55 * onset * np.exp(-age_s / 0.5)),
            (joints[:, wrist] * flat, 0.14, 0.12, 0.8 * near_surface(wrist, 0.16) * stroking),
            (joints[:, ankle] * flat - 0.1 * ahead, 0.24, 0.17, 1.1 * kick),
        ]
    trail = _KICK_GAINS[stroke] * near_surface(Joint.PELVIS, 0.4)
    rows += [
        (joints[:, Joint.HEAD] * flat, 0.17, 0.07, 0.55 * near_surface(Joint.HEAD, 0.2)),
        ((pelvis + joints[:, Joint.NECK]) / 2 * flat, 0.26, 0.09, 0.5 * trail),
        (pelvis * flat - 0.45 * ahead, 0.28, 0.12, 0.55 * trail),
        (pelvis * flat - 1.5 * ahead, 0.38, 0.2, 0.6 * trail),
        (pelvis * flat - 2.3 * ahead - (0, 0, 0.15), 0.42, 0.2, 0.3 * trail),
        (pelvis * flat - 0.2 * ahead, 0.38, 0.3, 1.1 * states["splash"]),
        (pelvis * flat - 0.9 * ahead, 0.35, 0.45, 0.9 * states["splash"]),
    ]
    blobs = np.empty((len(states), BLOB_COUNT), BLOB)
    for index, (centre, radius_m, height_m, density) in enumerate(rows):
        blob = blobs[:, index]
        blob["centre"], blob["density"] = centre, density * foam
        blob["radius_m"], blob["height_m"] = radius_m, height_m
    # Irregular, so that the splash changes from cycle to cycle and is no clock.
    flicker = np.sin(variation[..., 0] * 9 + states["time_s"][:, None] * (5 + variation[..., 1]))
    size = (0.7 + 0.35 * foam)[:, None] * np.exp(0.2 * variation[..., 2] + 0.1 * flicker)
    blobs["radius_m"] *= size
    blobs["height_m"] *= size * np.exp(0.25 * variation[..., 3])
    blobs["density"] *= np.exp(0.35 * variation[..., 4] + 0.3 * flicker)
    blobs["centre"] += variation[..., [5, 0, 1]] * blobs["radius_m"][..., None] * (0.4, 0.3, 0.12)
    return blobs
