"""A swim over time: the start, the lengths with their glides and turns, and the rest after."""

from __future__ import annotations

import numpy as np

from swim_pose_ros.model.activity import Activity
from swim_pose_ros.model.arrays import Floats
from swim_pose_ros.simulation.records import Records, define_record

PLAN = define_record(
    # The pelvis leaves (start_x_m, y_m) at start_s and travels length_m between turns. `heading`
    # is 1 or -1 along x. `phase` is in cycles from the left arm's key pose, at time 0.
    "start_s start_x_m y_m heading length_m length_count speed_m_s period_s phase "
    "has_dive first_glide_s glide_s glide_depth_m turn_s twist_rad rest_depth_m surge_m",
    strokes=(4,),
)
"""`strokes` holds the `Activity` of successive lengths, and repeats."""

STATE = define_record(
    # Yaw is about z, then pitch raises the head, then spin is about the spine. The posture weights
    # blend the stroke into other postures, and `position` is added to the stroke's own pelvis.
    "activity stroke phase period_s speed_m_s time_s yaw_rad pitch_rad spin_rad "
    "streamline tuck standing sitting quadruped dolphin splash",
    "position",
)

FLIGHT_S = 0.6
"""From leaving the block until the pelvis enters the water, which is `start_s`."""
BLEND_S = 0.35
"""Time to pass between stroking and the streamline."""
_BLOCK_PELVIS_M = (-1.25, 1.35)
_ENTRY_M = 2.0


def smoothstep(fraction: Floats) -> Floats:
    fraction = np.clip(fraction, 0, 1)
    return np.asarray(fraction * fraction * (3 - 2 * fraction))


def compute_states(plans: Records, times_s: Floats) -> Records:
    """Return the (N,) STATE of each of (N,) plans at its own time."""
    swim_s = plans["length_m"] / plans["speed_m_s"]
    lap_s = swim_s + plans["turn_s"]
    index = np.clip((times_s - plans["start_s"]) // lap_s, 0, plans["length_count"] - 1)
    elapsed_s = times_s - plans["start_s"] - index * lap_s
    is_first, is_last = index == 0, index == plans["length_count"] - 1
    stroke, next_stroke = (
        plans["strokes"][np.arange(len(plans)), (index + step).astype(int) % 4] for step in (0, 1)
    )
    heading = plans["heading"] * (1 - 2 * (index % 2))
    is_dive = is_first & (plans["has_dive"] > 0)
    glide_s = np.where(is_first, plans["first_glide_s"], plans["glide_s"])

    states = np.zeros(len(plans), STATE)
    states["stroke"], states["time_s"], states["period_s"] = stroke, times_s, plans["period_s"]
    states["phase"] = plans["phase"] + times_s / plans["period_s"]
    states["yaw_rad"] = np.pi * (heading < 0)
    gliding = (glide_s > 0) * (1 - smoothstep((elapsed_s - glide_s) / BLEND_S))
    rising = smoothstep(2 * elapsed_s / (glide_s + BLEND_S) - 1)
    height_m = -plans["glide_depth_m"] * (glide_s > 0) * (1 - rising)
    pitch = plans["glide_depth_m"] * (glide_s > 0) * rising * (1 - rising) * 1.5
    spin = np.pi * (stroke == Activity.BACKSTROKE)
    # Every turn ends on the back, or on the side after a twist.
    unrolled = ~is_first * (1 - smoothstep(elapsed_s / 0.9))
    spin = spin + unrolled * (np.pi - plans["twist_rad"] - spin)
    states["dolphin"] = smoothstep((elapsed_s - 0.3) / 0.4) * (stroke != Activity.BREASTSTROKE)

    progress = np.clip(elapsed_s / swim_s, 0, 1)
    lead_m = is_dive * (_ENTRY_M + 1.2 * (1 - np.exp(-np.maximum(elapsed_s, 0) / 0.4)))
    surge_m = plans["surge_m"] * np.sin(2 * np.pi * states["phase"]) * (1 - gliding)
    travel_m = progress * plans["length_m"] + (1 - progress) * lead_m + surge_m

    ending = np.maximum(elapsed_s - swim_s, 0) / plans["turn_s"]
    turn = ending * ~is_last
    states["dolphin"] *= 1 - smoothstep(2 * turn)
    is_flip = (stroke <= Activity.BACKSTROKE) & (next_stroke <= Activity.BACKSTROKE)
    pitch += np.where(is_flip, -np.pi, np.pi) * smoothstep(turn / 0.8)
    spin += smoothstep(turn / 0.25) * -spin - smoothstep(turn) * plans["twist_rad"]
    arc = np.sin(np.pi * turn)
    height_m += np.where(is_flip, 0.05, -0.3) * arc - plans["glide_depth_m"] * smoothstep(turn) ** 3
    tuck = smoothstep(1.4 * arc)
    streamline = np.maximum(gliding, smoothstep(2.5 * turn - 1))

    waiting = is_first * ~is_dive * smoothstep((-elapsed_s - 0.3) / 0.7)
    standing = np.maximum(is_last * smoothstep(ending), waiting)
    tuck += is_first * ~is_dive * smoothstep(-elapsed_s / 0.3) * (1 - waiting)
    pitch += standing * (np.pi / 2 - pitch)
    spin *= 1 - standing
    height_m += standing * (-plans["rest_depth_m"] - height_m)

    flight = is_dive * np.clip(-elapsed_s / FLIGHT_S, 0, 1)
    crouch = is_dive * smoothstep((-elapsed_s - 0.7 * FLIGHT_S) / 0.4)
    submersion = np.where(is_dive, smoothstep(elapsed_s / 0.45), 1)
    travel_m += flight * (_BLOCK_PELVIS_M[0] - _ENTRY_M)
    height_m = submersion * height_m + _BLOCK_PELVIS_M[1] * flight * (2.1 - 1.1 * flight)
    pitch += (1 - submersion) * (-0.7 + 0.8 * flight) - 0.6 * crouch

    states["position"] = np.stack(
        [
            plans["start_x_m"]
            + heading * travel_m
            + plans["heading"] * (index % 2) * plans["length_m"],
            plans["y_m"],
            height_m,
        ],
        axis=-1,
    )
    states["pitch_rad"], states["spin_rad"] = pitch, spin
    states["streamline"], states["tuck"] = streamline, np.maximum(tuck, 0.85 * crouch)
    states["standing"] = standing
    states["speed_m_s"] = plans["speed_m_s"] * (1 - standing) * (1 - tuck)
    entry_s = elapsed_s + 0.2
    states["splash"] = arc + is_dive * smoothstep(entry_s / 0.2) * smoothstep(1.6 - entry_s) * 1.5
    states["activity"] = np.select(
        [standing > 0.5, is_dive & (elapsed_s < 0.15), turn > 0.1, streamline > 0.5],
        [Activity.REST, Activity.DIVE, Activity.TURN, Activity.GLIDE],
        stroke,
    )
    return states
