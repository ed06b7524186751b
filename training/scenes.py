"""Random training scenes, each as three consecutive frames with labels for the middle one."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from swim_pose_ros.inference.layout import ANCHOR_HEAD_WEIGHT, CROP_STATURES
from swim_pose_ros.model.activity import Activity
from swim_pose_ros.model.arrays import Bools, Floats
from swim_pose_ros.model.skeleton import Joint
from swim_pose_ros.simulation.appearance import Sampler, sample_outfits, sample_pools
from swim_pose_ros.simulation.camera import aim_cameras, normalize, project_points, refract_points
from swim_pose_ros.simulation.kinematics import compute_joints, sample_styles
from swim_pose_ros.simulation.records import Records, World
from swim_pose_ros.simulation.spray import BLOB_COUNT
from swim_pose_ros.simulation.timeline import FLIGHT_S, PLAN, compute_states
from swim_pose_ros.simulation.world import assemble_world
from training.distractors import DISTRACTOR_COUNT, restyle_distractors, sample_distractors

SWIMMER_COUNT = 12
"""The subject, nine in other lanes, and two more in any lane."""
SLOT_COUNT = SWIMMER_COUNT + DISTRACTOR_COUNT


class Labels(NamedTuple):
    """By scene and swimmer. Lengths are in image widths, and positions from the image centre."""

    body_number: Floats
    """As in the rendered body channel; 0 for a swimmer who is not in the frame."""
    is_ignored: Floats
    """On the starting block: neither a swimmer nor background."""
    activity: Floats
    phase: Floats
    stature: Floats
    joints: Floats
    """(..., J, 3), with depth behind the pelvis in statures."""
    travel: Floats
    up: Floats
    is_underwater: Floats
    skin_tone: Floats


def sample_scenes(seed: list[int], count: int, is_crop: bool) -> tuple[World, Labels]:
    """Return 3 * count frames, framed for the crop network or else for the detector."""
    random = np.random.default_rng(seed)
    draw = Sampler(random, count)
    is_underwater = draw.bernoulli(0.3)
    frames = sample_pools(random, is_underwater)
    _vary_venues(frames, draw, is_underwater)
    plans, is_present = _sample_plans(frames, draw)
    strokes = plans["strokes"][..., 0].ravel()
    styles = sample_styles(random, strokes).reshape(plans.shape)
    skin_tones = random.random(plans.shape)
    is_clothed = (np.arange(SLOT_COUNT) >= SWIMMER_COUNT) & (random.random(plans.shape) < 0.7)
    outfits = sample_outfits(random, skin_tones.ravel(), is_clothed.ravel()).reshape(plans.shape)
    splash_gain = draw.uniform(0.3, 1.8) * np.where(draw.bernoulli(0.07), 0.2, 1)
    outfits["foam"] = splash_gain[:, None] * random.uniform(0.75, 1.25, plans.shape)

    states = compute_states(plans.ravel(), np.zeros(plans.size)).reshape(plans.shape)
    offsets = _sample_view_offsets(draw, is_underwater)
    extras = np.s_[:, SWIMMER_COUNT:]
    states[extras] = sample_distractors(frames, draw, states["position"][:, 0], offsets)
    restyle_distractors(random, states[extras], styles[extras], outfits[extras])
    shows_distractor = (draw.bernoulli(0.08) & ~is_underwater) | (frames["has_water"] == 0)
    is_present[:, SWIMMER_COUNT] = shows_distractor
    is_present[:, 0] &= ~shows_distractor
    subject = np.arange(count), np.where(shows_distractor, SWIMMER_COUNT, 0)
    joints = compute_joints(styles[subject], states[subject])[0]
    _frame_subjects(frames, draw, joints, styles["height_m"][subject], offsets, is_crop)

    x, y, depth_m = np.moveaxis(project_points(frames, states["position"].astype(float)), -1, 0)
    margin = 0.55 + frames["focal"][:, None] / np.maximum(depth_m, 0.1) * 2.2
    is_present &= (depth_m > 1) & (np.abs(x) < margin + 0.3) & (np.abs(y) < margin)
    is_blocking = (depth_m < 0.85 * depth_m[subject][:, None]) & (np.abs(x) < 0.35)
    is_present[extras] &= ~is_blocking[extras] | draw.bernoulli(0.2)[:, None]

    is_slow_motion = draw.bernoulli(0.14)
    step_s = np.where(is_slow_motion, draw.log_uniform(0.01, 0.06), draw.uniform(0.065, 0.13))
    times_s = np.outer(step_s, (-1, 0, 1))
    scene, moment, slot = np.nonzero(np.repeat(is_present[:, None], 3, axis=1))
    moving = compute_states(plans[scene, slot], times_s[scene, moment])
    is_extra = slot >= SWIMMER_COUNT
    moving[is_extra] = _advance(states[scene, slot], times_s[scene, moment])[is_extra]
    moving["yaw_rad"] += random.normal(0, 0.06, plans.shape)[scene, slot]
    world, joints = assemble_world(
        _move_cameras(frames, draw, times_s, states[subject]),
        3 * scene + moment,
        outfits[scene, slot],
        styles[scene, slot],
        moving,
        random.normal(size=(len(plans), SWIMMER_COUNT, BLOB_COUNT, 6))[scene, slot % SWIMMER_COUNT],
    )

    rows = np.flatnonzero((moment == 1) & ~is_extra)
    index, state = (scene[rows], slot[rows]), moving[rows]
    cameras, height_m = frames[scene[rows]], styles["height_m"][index]
    projected = project_points(cameras, joints[rows])
    axes = np.stack([cameras[name] for name in ("right", "down", "forward")], axis=1)
    depth_m = np.einsum("njd,nd->nj", joints[rows] - cameras["eye"][:, None], axes[:, 2])
    projected[..., 2] = (depth_m - depth_m[:, [Joint.PELVIS]]) / height_m[:, None]
    values = Labels(
        body_number=rows - world.frames["first_body"][3 * scene[rows] + 1] + 1,
        is_ignored=(state["activity"] == Activity.DIVE) & (state["tuck"] > 0.3),
        activity=state["activity"],
        phase=state["phase"] % 1,
        stature=cameras["focal"] * height_m / np.maximum(depth_m[:, :3].mean(axis=1), 0.3),
        joints=projected,
        travel=axes[..., 0] * np.cos(state["yaw_rad"])[:, None],
        up=axes[..., 2],
        is_underwater=is_underwater[scene[rows]],
        skin_tone=skin_tones[index],
    )
    labels = Labels(*(np.zeros((count, SWIMMER_COUNT, *v.shape[1:]), np.float32) for v in values))
    for dense, value in zip(labels, values, strict=True):
        dense[index] = value
    return world, labels


def _vary_venues(frames: Records, draw: Sampler, is_underwater: Bools) -> None:
    """Turn some pools into open water, and some into dry rooms."""
    is_open, is_dry = draw.bernoulli(0.07), draw.bernoulli(0.06) & ~is_underwater
    for name in ("rope_radius_m", "has_blocks", "has_flags", "line_width_m"):
        frames[name] *= ~(is_open | is_dry)
    frames["tile_contrast"] *= ~is_open
    frames["lane_count"] = np.where(is_open, 40, frames["lane_count"])
    frames["length_m"] = np.where(is_open, 100, frames["length_m"])
    is_natural = is_open & draw.bernoulli(0.7)
    sand = np.outer(draw.uniform(0.3, 0.85), (1, 0.95, 0.7))
    frames["floor_colour"][is_natural] = sand[is_natural]
    frames["water_colour"][is_natural] *= (1.1, 0.85, 0.6)
    frames["mottle"] += 0.15 * is_natural
    frames["has_water"] = ~is_dry
    frames["deck_height_m"] *= ~is_dry
    frames["mat_m"] = is_dry * draw.bernoulli(0.7) * draw.uniform(0.8, 1.2)
    is_studio = is_dry & draw.bernoulli(0.35)
    for name in ("wall_contrast", "deck_contrast", "tile_contrast"):
        frames[name] *= ~is_studio
    frames["wall_colour"][is_studio] = frames["deck_colour"][is_studio]


def _sample_plans(frames: Records, draw: Sampler) -> tuple[Records, Bools]:
    """Return (scene, slot) plans whose time 0 shows the chosen activity, and who is present."""
    shape, random = (draw.count, SLOT_COUNT), draw.random
    is_race = draw.bernoulli(0.55)[:, None]

    def synchronize(values: Floats) -> Floats:
        """In a race, everyone follows the subject."""
        return np.where(is_race, values[:, :1], values)

    plans = np.zeros(shape, PLAN)
    stroke = synchronize(random.choice(4, shape, p=(0.33, 0.22, 0.23, 0.22)))
    plans["strokes"] = stroke[..., None]
    plans["heading"] = synchronize(random.choice((-1.0, 1.0), shape))
    plans["length_m"] = frames["length_m"][:, None] - 2
    plans["start_x_m"] = 1 + (plans["heading"] < 0) * plans["length_m"]
    plans["period_s"] = synchronize(np.exp(random.uniform(0, 0.95, shape))) * random.uniform(
        0.9, 1.1, shape
    )
    plans["speed_m_s"] = synchronize(random.uniform(0.6, 1.95, shape))
    plans["phase"], plans["twist_rad"] = random.random(shape), random.uniform(-1.6, 1.6, shape)
    plans["first_glide_s"] = plans["glide_s"] = random.uniform(1.2, 4, shape)
    plans["glide_depth_m"] = random.uniform(0.05, 0.9, shape)
    plans["turn_s"], plans["rest_depth_m"] = (
        random.uniform(0.8, 1.5, shape),
        random.uniform(0.3, 0.6, shape),
    )
    plans["surge_m"] = (stroke >= Activity.BUTTERFLY) * random.uniform(-0.08, 0.08, shape)

    kind = synchronize(random.choice(5, shape, p=(0.71, 0.1, 0.06, 0.08, 0.05)))
    swim_s, fraction = plans["length_m"] / plans["speed_m_s"], synchronize(random.random(shape))
    is_second_length = synchronize(random.random(shape)) < 0.5
    elapsed_s = np.choose(
        kind,
        [
            plans["glide_s"] + (swim_s - plans["glide_s"]) * fraction**0.7,
            plans["glide_s"] * fraction + is_second_length * (swim_s + plans["turn_s"]),
            (FLIGHT_S + 0.9) * fraction - FLIGHT_S - 0.15,
            swim_s + plans["turn_s"] * (1.4 * fraction - 0.2),
            swim_s + 3 * fraction,
        ],
    )
    spread_s = draw.log_uniform(0.2, 2)[:, None] * np.where(kind == 2, 0.08, 1)
    plans["start_s"] = -elapsed_s + spread_s * random.normal(size=shape) * (
        np.arange(SLOT_COUNT) > 0
    )
    plans["length_count"] = np.where(kind == 4, 1, 2)
    plans["has_dive"] = (kind == 2) | (synchronize(random.random(shape)) < 0.3)

    lane_count = frames["lane_count"][:, None]
    lanes = (
        np.floor(draw.uniform()[:, None] * lane_count)
        + np.arange(SLOT_COUNT) * (-1) ** np.arange(SLOT_COUNT) // 2
    ) % lane_count
    plans["y_m"] = (lanes + 0.5) * frames["lane_width_m"][:, None] + random.uniform(
        -0.4, 0.4, shape
    )
    occupancy = np.where(draw.bernoulli(0.35), 0, draw.uniform(0.4, 1.3))[:, None]
    is_present = random.random(shape) < occupancy
    # A second swimmer in a lane only outside races, and never on top of the first.
    is_repeated = np.tril(lanes[:, :, None] == lanes[:, None], -1)
    is_close = np.abs(elapsed_s[:, :, None] - elapsed_s[:, None]) < 3
    is_present &= ~(is_repeated & (is_close | is_race[..., None])).any(axis=-1)
    is_present[:, 0] = draw.bernoulli(0.93)
    is_present[:, :SWIMMER_COUNT] &= frames["has_water"][:, None] > 0
    is_present[:, SWIMMER_COUNT:] = (
        random.random((draw.count, DISTRACTOR_COUNT)) < draw.uniform(-0.4, 1.2)[:, None]
    )
    return plans, is_present


def _sample_view_offsets(draw: Sampler, is_underwater: Bools) -> Floats:
    """Return (N, 3) vectors from the subject to the camera."""
    kind = draw.uniform()
    above = np.select(
        [kind < 0.45, kind < 0.82],
        [draw.uniform(0.08, 0.38), draw.uniform(0.3, 0.85)],
        draw.uniform(0.85, 1.56),
    )
    below = np.where(kind < 0.78, draw.uniform(0.02, 0.3), draw.uniform(0.2, 1.4))
    elevation = np.where(is_underwater, -below, above)
    side = draw.normal(0.35) + np.pi * (draw.bernoulli(0.5) - 0.5)
    azimuth = np.where(draw.bernoulli(0.68), side, draw.uniform(0, 2 * np.pi))
    distance_m = np.where(is_underwater, draw.log_uniform(1.7, 9), draw.log_uniform(2.5, 35))
    level = np.cos(elevation)
    direction = np.stack([np.cos(azimuth) * level, np.sin(azimuth) * level, np.sin(elevation)], -1)
    return direction * distance_m[:, None]


def _frame_subjects(
    frames: Records, draw: Sampler, joints: Floats, height_m: Floats, offsets: Floats, is_crop: bool
) -> None:
    anchor = joints[:, Joint.PELVIS] + ANCHOR_HEAD_WEIGHT * (
        joints[:, Joint.HEAD] - joints[:, Joint.PELVIS]
    )
    frames["mat_centre"] = joints[:, Joint.PELVIS]
    is_underwater = offsets[:, 2] < 0
    size = np.stack([frames["length_m"], frames["lane_count"] * frames["lane_width_m"]], axis=-1)
    eyes = anchor + offsets
    is_outside = is_underwater[:, None] & ((eyes[:, :2] < 0.1) | (eyes[:, :2] > size - 0.1))
    eyes[:, :2] = np.where(is_outside, anchor[:, :2] - offsets[:, :2], eyes[:, :2])
    eyes[is_underwater, :2] = np.clip(eyes[:, :2], 0.1, size - 0.1)[is_underwater]
    # The pool's edge must not hide the subject.
    to_edge_m = np.where(offsets[:, :2] > 0, size - anchor[:, :2], anchor[:, :2]).clip(0.5)
    overhang = (np.abs(offsets[:, :2]) / to_edge_m).max(axis=-1)
    frames["deck_height_m"] = np.minimum(frames["deck_height_m"], 0.5 * eyes[:, 2] / overhang).clip(
        0.01
    )
    lowest = frames["deck_height_m"] + 0.25
    eyes[:, 2] = np.where(
        is_underwater, np.clip(eyes[:, 2], -5, -0.2), np.maximum(eyes[:, 2], lowest)
    )
    frames["depth_m"] = np.maximum(frames["depth_m"], 0.2 - eyes[:, 2])
    frames["eye"] = eyes
    target = refract_points(frames, anchor[:, None])[:, 0]
    distance_m = np.maximum(np.linalg.norm(target - eyes, axis=-1), 1)
    # Haze that would hide the subject altogether teaches nothing.
    frames["absorption"] *= np.where(
        is_underwater,
        np.minimum(draw.uniform(0.3, 1.5) / distance_m / frames["absorption"][:, 2], 1),
        1,
    )[:, None]

    # Some views miss the subject, and show its wake, its reflection, its shadow or a rope.
    is_missed = draw.bernoulli(0.22 if is_crop else 0.15)
    if is_crop:
        error = np.where(draw.bernoulli(0.6), draw.normal(0.14), draw.normal(0.3))
        field_m = (
            CROP_STATURES * height_m * np.exp(np.where(is_missed, draw.normal(0.55) - 0.25, error))
        )
        shift = draw.normal(1, 2) * np.where(draw.bernoulli(0.7), 0.04, 0.09)[:, None] * (1, 0.7)
    else:
        field_m = draw.log_uniform(1.6, np.where(is_underwater, 10, 19))
        field_m = np.where(draw.bernoulli(0.25) & ~is_underwater, draw.uniform(5, 14), field_m)
        field_m = np.minimum(field_m, 1.3 * distance_m)
        shift = draw.random.uniform(-0.45, 0.45, (draw.count, 2))
    target += is_missed[:, None] * draw.normal(1, 3) * (1.9, 1.1, 0.7)
    is_on_rope, lane_m = is_missed & draw.bernoulli(0.45), frames["lane_width_m"]
    target[is_on_rope, 1] = (np.rint(target[:, 1] / lane_m) * lane_m)[is_on_rope]
    target[is_on_rope, 2] = 0
    frames["focal"] = distance_m / field_m
    roll = np.where(draw.bernoulli(0.05), draw.uniform(-1.6, 1.6), draw.normal(0.06))
    aim_cameras(frames, eyes, target, 0)
    target += field_m[:, None] * (shift[:, :1] * frames["right"] + shift[:, 1:] * frames["down"])
    aim_cameras(frames, eyes, target, roll)


def _move_cameras(frames: Records, draw: Sampler, times_s: Floats, subjects: Records) -> Records:
    """Return three frames for each scene, from a fixed, following or hand-held camera."""
    follow = draw.bernoulli(0.45) * draw.uniform(0.5, 1.2)
    velocity = follow * subjects["speed_m_s"] * np.cos(subjects["yaw_rad"])
    shake = draw.bernoulli(0.45) * draw.log_uniform(0.01, 0.25) / frames["focal"]
    moved = np.repeat(frames[:, None], 3, axis=1)
    moved["time_s"] = times_s
    moved["eye"][..., 0] += velocity[:, None] * times_s
    turn = shake[:, None, None] * (draw.normal(0.7, 1, 3) + draw.normal(0.3, 3, 3))
    moved["forward"] = normalize(moved["forward"] + turn * times_s[..., None])
    return moved.ravel()


def _advance(states: Records, times_s: Floats) -> Records:
    """Move distractors on at a constant velocity."""
    states["time_s"] = times_s
    states["phase"] += times_s / states["period_s"]
    for axis, component in enumerate((np.cos, np.sin)):
        states["position"][:, axis] += component(states["yaw_rad"]) * states["speed_m_s"] * times_s
    return states
