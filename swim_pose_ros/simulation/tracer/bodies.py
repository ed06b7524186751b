"""Intersection, shadows and shading of bodies made of tapered capsules."""

from __future__ import annotations

import math

from swim_pose_ros.simulation.records import Material
from swim_pose_ros.simulation.tracer.vectors import (
    Record,
    Vector,
    add_scaled,
    blend,
    clamp,
    compile_kernel,
    dot,
    intersect_box,
    invert,
    load,
    multiply,
    normalize,
    sample_noise,
    scale,
    smoothstep,
    subtract,
)

_CAP, _GOGGLES, _FOOT = int(Material.CAP), int(Material.GOGGLES), int(Material.FOOT)
_BLEND_M = 0.035
"""Normals of capsules within this distance are blended, which hides their seams."""


@compile_kernel
def _approach_capsule(capsule: Record, origin: Vector, ray: Vector) -> tuple[float, float, float]:
    """Return the distance along the ray, the squared miss distance and the radius there."""
    start = load(capsule.start)
    axis, offset = subtract(load(capsule.end), start), subtract(start, origin)
    axis_along, offset_along = dot(axis, ray), dot(offset, ray)
    across = max(dot(axis, axis) - axis_along * axis_along, 1e-7)
    fraction = clamp((axis_along * offset_along - dot(axis, offset)) / across, 0.0, 1.0)
    centre = add_scaled(offset, axis, fraction)
    distance = offset_along + fraction * axis_along
    radius = capsule.start_radius + fraction * (capsule.end_radius - capsule.start_radius)
    return distance, dot(centre, centre) - distance * distance, radius


@compile_kernel
def intersect_bodies(
    frame: Record, bodies: Record, capsules: Record, origin: Vector, ray: Vector, limit: float
) -> tuple[float, int, int]:
    """Return the distance, body index and capsule index of the nearest hit; -1 without one."""
    body_index = capsule_index = -1
    inverse = invert(ray)
    for index in range(int(frame.first_body), int(frame.stop_body)):
        body = bodies[index]
        entry, leave = intersect_box(origin, inverse, load(body.box_min), load(body.box_max))
        if max(entry, 0.0) > min(leave, limit):
            continue
        for part in range(capsules.shape[1]):
            distance, miss, radius = _approach_capsule(capsules[index, part], origin, ray)
            if miss < radius * radius:
                half_chord = math.sqrt(radius * radius - miss)
                if distance + half_chord > 0 and distance - half_chord < limit:
                    limit, body_index, capsule_index = max(distance - half_chord, 0.0), index, part
    return limit, body_index, capsule_index


@compile_kernel
def compute_shadow(
    frame: Record, bodies: Record, capsules: Record, point: Vector, min_distance: float
) -> float:
    """Return the fraction of the direct light that bodies block, with a penumbra."""
    light = load(frame.light)
    inverse, blocked = invert(light), 0.0
    for index in range(int(frame.first_body), int(frame.stop_body)):
        body = bodies[index]
        entry, leave = intersect_box(point, inverse, load(body.box_min), load(body.box_max))
        if max(entry, 0.0) > leave:
            continue
        for part in range(capsules.shape[1]):
            distance, miss, radius = _approach_capsule(capsules[index, part], point, light)
            reach = radius + 0.04 * distance
            if distance > min_distance and miss < reach * reach:
                blocked = max(blocked, min(1.6 * (1 - miss / (reach * reach)), 1.0))
    return blocked


@compile_kernel
def _get_albedo(body: Record, material: int, cover: float, pattern: float) -> Vector:
    if material == _CAP:
        return blend(load(body.cap_colour), load(body.pattern_colour), 0.6 * pattern)
    if material == _GOGGLES:
        return load(body.goggles_colour)
    if material == _FOOT:
        return load(body.shoe_colour)
    if cover < -body.leg_cover or cover > body.top_cover or abs(cover - 0.42) < body.midriff:
        return load(body.skin_colour)
    cloth = load(body.top_colour) if cover > 0.2 else load(body.suit_colour)
    return blend(cloth, load(body.pattern_colour), pattern)


@compile_kernel
def shade_body(
    frame: Record,
    body: Record,
    capsules: Record,
    noise: Record,
    body_index: int,
    capsule_index: int,
    point: Vector,
    ray: Vector,
    shadow: float,
) -> Vector:
    """Return the colour of a point on a body, before any water attenuates it."""
    normal, crowding, cover = (0.0, 0.0, 0.0), 0.0, 0.0
    for part in range(capsules.shape[1]):
        capsule = capsules[body_index, part]
        start = load(capsule.start)
        axis, offset = subtract(load(capsule.end), start), subtract(point, start)
        fraction = clamp(dot(offset, axis) / (dot(axis, axis) + 1e-9), 0.0, 1.0)
        outward = add_scaled(offset, axis, -fraction)
        radius = capsule.start_radius + fraction * (capsule.end_radius - capsule.start_radius)
        if part == capsule_index:
            cover = capsule.start_cover + fraction * (capsule.end_cover - capsule.start_cover)
        if dot(outward, outward) < (radius + _BLEND_M) ** 2 or part == capsule_index:
            length = math.sqrt(dot(outward, outward)) + 1e-6
            weight = clamp(1 - (length - radius) / _BLEND_M, 0.05, 1.0) ** 2
            normal = add_scaled(normal, outward, weight / length)
            crowding += weight

    x, y, z = subtract(point, load(body.pelvis))
    relief, blotch = sample_noise(noise, 7 * x, 13 * y + 9 * body.leg_cover, 13 * z)
    frequency = body.pattern_frequency
    stripes, hem = sample_noise(noise, 0.4 * frequency * x, frequency * y, frequency * z + 5)
    normal = normalize(add_scaled(normalize(normal), (blotch, relief, relief), body.roughness))
    material = int(capsules[body_index, capsule_index].material)
    pattern = body.pattern * smoothstep(0.3, 0.6, stripes)
    albedo = _get_albedo(body, material, cover + 0.012 * hem, pattern)

    light, direct = load(frame.light), 1 - 0.8 * shadow
    diffuse = (1.25 - frame.ambient) * max(dot(normal, light), 0.0) * direct
    ambient = frame.ambient * (0.8 + 0.3 * normal[2]) * (1.05 - 0.04 * min(crowding, 5.0))
    colour = scale(albedo, (ambient + diffuse) * (1 + 0.3 * body.roughness * blotch))
    if frame.has_water:
        bounce = multiply(albedo, load(frame.water_colour))
        colour = add_scaled(colour, bounce, 0.2 * max(-normal[2], 0.0))
    gloss = max(dot(normal, normalize(subtract(light, ray))), 0.0) ** 24
    return add_scaled(colour, (1.0, 1.0, 1.0), frame.specular * gloss * direct)
