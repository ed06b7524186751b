"""Assembling frames and posed people into the tracer's input."""

from __future__ import annotations

import numpy as np

from swim_pose_ros.model.arrays import Floats, Ints
from swim_pose_ros.model.skeleton import Joint
from swim_pose_ros.simulation.figure import build_capsules
from swim_pose_ros.simulation.kinematics import compute_joints
from swim_pose_ros.simulation.records import Records, World
from swim_pose_ros.simulation.spray import build_blobs

_BLOB_REACH = 2.2
"""In radii; the density beyond is negligible."""


def assemble_world(
    frames: Records,
    frame_indices: Ints,
    outfits: Records,
    styles: Records,
    states: Records,
    spray_variation: Floats,
) -> tuple[World, Floats]:
    """Return the world and the (B, J, 3) joints of its bodies.

    All arguments but `frames` have one row per body, sorted by the frame that it appears in.
    The `foam` of `outfits` scales each body's splash.
    """
    joints, left_ear = compute_joints(styles, states)
    capsules = build_capsules(styles, joints, left_ear)
    blobs = build_blobs(states, joints, outfits["foam"], spray_variation)

    bodies = outfits.copy()
    margin_m = 0.1 * styles["height_m"][:, None] * (1.3 + styles["fins"] + styles["girth"])[:, None]
    bodies["box_min"], bodies["box_max"] = (
        joints.min(axis=1) - margin_m,
        joints.max(axis=1) + margin_m,
    )
    extents = _BLOB_REACH * np.stack([blobs["radius_m"]] * 2 + [blobs["height_m"]], axis=-1)
    extents *= (blobs["density"] > 0.02)[..., None]
    bodies["spray_min"] = (blobs["centre"] - extents).min(axis=1)
    bodies["spray_max"] = (blobs["centre"] + extents).max(axis=1)
    bodies["pelvis"] = joints[:, Joint.PELVIS]
    bodies["direction"][:, 0] = np.cos(states["yaw_rad"])
    bodies["direction"][:, 1] = np.sin(states["yaw_rad"])
    at_surface = np.exp(-np.square(states["position"][:, 2] / 0.25))
    activity = at_surface * np.minimum(states["speed_m_s"], 1.5) + states["splash"]
    bodies["wake_speed"] = activity * (outfits["wake_width_m"] > 0)
    bodies["foam"] *= np.clip(activity, 1e-3, 1)

    frames = frames.copy()
    frames["first_body"] = np.searchsorted(frame_indices, np.arange(len(frames)))
    frames["stop_body"] = np.searchsorted(frame_indices, np.arange(len(frames)), side="right")
    return World(frames, bodies, capsules, blobs), joints
