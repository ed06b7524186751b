"""What must never be taken for a swimmer: people on land, animals and floating objects."""

from __future__ import annotations

import numpy as np

from swim_pose_ros.model.arrays import Floats
from swim_pose_ros.model.skeleton import LEFT_JOINTS, RIGHT_JOINTS
from swim_pose_ros.simulation.appearance import Sampler, sample_colours
from swim_pose_ros.simulation.records import Records
from swim_pose_ros.simulation.timeline import STATE

DISTRACTOR_COUNT = 12
"""One that a scene can be aimed at, two between the camera and the pool, and a row of officials."""
_LIMBS = [joint for side in (LEFT_JOINTS, RIGHT_JOINTS) for joint in (*side[1:3], *side[4:])]


def sample_distractors(
    frames: Records, draw: Sampler, subjects: Floats, view_offsets: Floats
) -> Records:
    """Return (scene, DISTRACTOR_COUNT) states around the subjects' (scene, 3) positions."""
    random, shape = draw.random, (draw.count, DISTRACTOR_COUNT)
    length_m, deck_m = frames["length_m"], frames["deck_height_m"]
    width_m = frames["lane_count"] * frames["lane_width_m"]
    states = np.zeros(shape, STATE)
    states["period_s"], states["phase"] = random.uniform(1, 4, shape), random.random(shape)
    states["yaw_rad"], states["pitch_rad"] = random.uniform(0, 2 * np.pi, shape), np.pi / 2
    states["pitch_rad"] -= random.exponential(0.15, shape)
    states["standing"], states["sitting"] = 1, random.random(shape) < 0.25
    states["speed_m_s"] = (random.random(shape) < 0.3) * random.uniform(0, 1.2, shape)

    position, outside_m = states["position"], random.uniform(0.3, 2.2, shape)
    is_far_end = (subjects[:, :1] > length_m[:, None] / 2).astype(float)
    position[..., 0] = is_far_end * length_m[:, None] + (2 * is_far_end - 1) * outside_m
    position[..., 1] = np.clip(
        subjects[:, 1:2] + random.normal(0, 4, shape), -2, width_m[:, None] + 2
    )
    is_near_side = (view_offsets[:, 1] > 0).astype(float)
    for slot, side in (
        (1, is_near_side),
        (2, is_near_side),
        (3, 1 - is_near_side),
        (4, 1 - is_near_side),
    ):
        y_m = side * width_m + (2 * side - 1) * outside_m[:, slot]
        slope = np.clip(view_offsets[:, 0] / (view_offsets[:, 1] + 1e-6), -3, 3)
        position[:, slot, 0] = subjects[:, 0] + slope * (y_m - subjects[:, 1]) + draw.normal(1.5)
        position[:, slot, 1] = y_m
    position[..., 2] = deck_m[:, None] + np.where(states["sitting"], 0.5, 0.93)

    first, kind, is_dry = states[:, 0], draw.uniform(), frames["has_water"] == 0
    is_afloat = ~is_dry & (kind < 0.4)
    is_on_edge = ~is_dry & (kind >= 0.4) & (kind < 0.6)
    is_lying = np.where(is_dry, kind < 0.65, (kind >= 0.6) & (kind < 0.72))
    is_jumping = is_dry & (kind > 0.85)
    first["position"][is_afloat | is_dry, :2] = subjects[is_afloat | is_dry, :2]
    first["position"][is_on_edge, 0] = (is_far_end[:, 0] * (length_m + 0.3) - 0.15)[is_on_edge]
    first["position"][:, 2] = np.select(
        [is_afloat, is_on_edge, is_lying, is_jumping],
        [
            draw.uniform(-0.12, 0.03),
            deck_m + 0.1,
            deck_m + draw.uniform(0.15, 0.35),
            draw.uniform(1, 2),
        ],
        first["position"][:, 2],
    )
    first["yaw_rad"][is_on_edge] = (np.pi * is_far_end[:, 0] + draw.normal(0.4))[is_on_edge]
    first["sitting"] = np.where(is_afloat | is_lying, 0, np.maximum(first["sitting"], is_on_edge))
    first["quadruped"], first["tuck"] = is_afloat, is_jumping * draw.uniform()
    first["standing"] = np.where(is_lying, draw.bernoulli(0.2), 1)
    first["streamline"] = is_lying * draw.bernoulli(0.5)
    first["stroke"], first["dolphin"] = random.integers(4, size=draw.count), draw.uniform(0, 1.5)
    first["spin_rad"] = is_lying * np.pi * draw.bernoulli(0.25)
    first["pitch_rad"] = np.where(is_afloat | is_lying, draw.uniform(0, 0.2), first["pitch_rad"])
    first["speed_m_s"] = np.where(is_afloat, draw.uniform(-0.3, 0.9).clip(0), 3 * is_jumping)
    return states


def restyle_distractors(
    random: np.random.Generator, states: Records, styles: Records, outfits: Records
) -> None:
    """Keep people on land dry, and give those afloat the shape of an animal or a toy."""
    is_afloat = states["quadruped"] > 0
    outfits["foam"] *= 0.25 * is_afloat
    outfits["wake_width_m"] *= is_afloat
    styles["girth"] += random.uniform(0, 0.3, styles.shape)
    draw = Sampler(random, int(is_afloat.sum()))
    styles["height_m"][is_afloat] = draw.uniform(0.6, 1.7)
    styles["girth"][is_afloat] = draw.uniform(0.2, 1.3)
    styles["hair"][is_afloat] = draw.uniform(0, 2)
    scale = draw.normal(0.2, styles["bone_scale"].shape[-1])
    scale[:, _LIMBS] = draw.uniform(-0.85, -0.35)[:, None]
    styles["bone_scale"][is_afloat] = scale
    fur = np.outer(draw.log_uniform(0.03, 0.9), (1, 0.85, 0.7))
    colour = np.where(draw.bernoulli(0.6)[:, None], fur, sample_colours(random, draw.count))
    for name in ("skin", "suit", "top", "cap", "shoe"):
        outfits[f"{name}_colour"][is_afloat] = colour
    outfits["roughness"][is_afloat] = draw.uniform(0, 0.7)
