"""One pixel: a primary ray, and its reflection and refraction at the water surface."""

from __future__ import annotations

import math

from swim_pose_ros.simulation.tracer.bodies import compute_shadow, intersect_bodies, shade_body
from swim_pose_ros.simulation.tracer.pool import (
    intersect_basin,
    intersect_fixtures,
    intersect_ropes,
    shade_basin,
    trace_hall,
)
from swim_pose_ros.simulation.tracer.vectors import (
    Record,
    Vector,
    add_scaled,
    blend,
    clamp,
    compile_kernel,
    dot,
    load,
    multiply,
    normalize,
    scale,
    subtract,
)
from swim_pose_ros.simulation.tracer.water import (
    compute_caustics,
    compute_wave_height,
    sample_spray,
    sample_surface,
)

_WHITE = (1.0, 1.0, 1.0)


@compile_kernel
def _compute_transmittance(frame: Record, distance: float) -> Vector:
    red, green, blue = scale(load(frame.absorption), -distance)
    return math.exp(red), math.exp(green), math.exp(blue)


@compile_kernel
def _trace_segment(
    frame: Record,
    bodies: Record,
    capsules: Record,
    blobs: Record,
    noise: Record,
    atlas: Record,
    origin: Vector,
    ray: Vector,
    is_submerged: bool,
    is_primary: bool,
) -> tuple[Vector, Vector, Vector, bool, int]:
    """Follow a ray within one medium.

    Return the light gathered, the transmittance, the end point, whether that lies on the water
    surface, and the index of the body that it lies on, or -1. Only a primary ray ends on the
    surface; for others the surface is opaque.
    """
    colour = load(frame.water_colour)
    if is_submerged:
        limit = intersect_basin(frame, origin, ray)
        is_surface = ray[2] > 0 and origin[2] + limit * ray[2] > 0
        if is_surface:
            limit = -origin[2] / ray[2]
    else:
        limit, hall_colour, is_surface = trace_hall(frame, noise, atlas, origin, ray)
        colour = colour if is_surface else hall_colour
    if is_surface and is_primary:
        height = compute_wave_height(frame, noise, add_scaled(origin, ray, limit))
        limit += height / math.copysign(max(abs(ray[2]), 0.08), ray[2])

    distance, body_index, capsule_index = intersect_bodies(
        frame, bodies, capsules, origin, ray, limit
    )
    to_prop, prop_colour = intersect_ropes(frame, noise, origin, ray, distance)
    if not is_submerged:
        to_fixture, fixture_colour = intersect_fixtures(frame, origin, ray, to_prop)
        if to_fixture < to_prop:
            to_prop, prop_colour = to_fixture, fixture_colour
    is_prop = to_prop < distance
    distance, is_surface = to_prop, is_surface and to_prop >= limit
    point = add_scaled(origin, ray, distance)
    body_index = -1 if is_prop else body_index

    shadow = 0.0
    is_ground = not is_surface and point[2] < frame.deck_height_m + 0.01
    if frame.shadow > 0 and not is_prop and (body_index >= 0 or is_ground):
        shadow = frame.shadow * compute_shadow(frame, bodies, capsules, point, 0.06)
    if is_prop:
        colour = prop_colour
    elif body_index >= 0:
        body = bodies[body_index]
        colour = shade_body(
            frame, body, capsules, noise, body_index, capsule_index, point, ray, shadow
        )
    elif not is_surface:
        colour = shade_basin(frame, noise, atlas, point, distance) if is_submerged else colour
        colour = scale(colour, 1 - 0.65 * shadow)
    if is_surface and is_primary:
        colour = (0.0, 0.0, 0.0)

    transmittance, foam_colour = _WHITE, load(frame.foam_colour)
    opacity, brightness, to_spray = sample_spray(
        frame, bodies, blobs, noise, origin, ray, distance, is_submerged
    )
    if is_submerged:
        if is_prop or body_index >= 0:
            colour = multiply(colour, load(frame.tint))
        if not is_surface:
            colour = scale(colour, compute_caustics(frame, noise, point))
        haze = scale(load(frame.water_colour), 1 + frame.water_gradient * ray[2])
        transmittance = _compute_transmittance(frame, distance)
        colour = add_scaled(haze, multiply(subtract(colour, haze), transmittance), 1.0)
        if opacity > 0:
            contrast = multiply(
                subtract(foam_colour, haze), _compute_transmittance(frame, to_spray)
            )
            foam_colour = add_scaled(haze, contrast, 0.8)
    colour = blend(colour, scale(foam_colour, brightness), opacity)
    return colour, scale(transmittance, 1 - opacity), point, is_surface, body_index


@compile_kernel
def _split_ray(
    frame: Record, ray: Vector, up: Vector, is_submerged: bool
) -> tuple[Vector, Vector, float]:
    """Return the reflected ray, the refracted ray and the Fresnel reflectance."""
    side = -1.0 if is_submerged else 1.0
    normal = scale(up, side)
    ratio = 1.0 * frame.refractive_index if is_submerged else 1 / frame.refractive_index
    incidence = clamp(-dot(ray, normal), 0.02, 1.0)
    x, y, z = add_scaled(ray, normal, 2 * incidence)
    reflected = normalize((x, y, side * max(side * z, 0.02)))
    transmitted = math.sqrt(max(1 - ratio * ratio * (1 - incidence * incidence), 0.0))
    x, y, z = add_scaled(scale(ray, ratio), normal, ratio * incidence - transmitted)
    refracted = normalize((x, y, -side * max(-side * z, 0.02)))
    schlick = 0.02 + 0.98 * (1 - (transmitted if is_submerged else incidence)) ** 5
    return reflected, refracted, schlick if is_submerged else min(schlick * frame.reflectance, 0.8)


@compile_kernel
def trace_pixel(
    frame: Record,
    bodies: Record,
    capsules: Record,
    blobs: Record,
    noise: Record,
    atlas: Record,
    x: float,
    y: float,
) -> tuple[Vector, int, float]:
    """Return the colour at (x, y), in image widths from the centre.

    Also return the index of the body seen there, or -1, and its contribution from 0 to 1.
    Reflections of bodies do not count.
    """
    origin = load(frame.eye)
    ray = add_scaled(scale(load(frame.forward), frame.focal), load(frame.right), x)
    ray = normalize(add_scaled(ray, load(frame.down), y))
    is_submerged = origin[2] < 0
    total, weight, visible_body, visibility = (0.0, 0.0, 0.0), _WHITE, -1, 0.0
    refracted, refracted_weight = ray, _WHITE
    # The primary ray, then the reflected one, then the refracted one.
    for segment in range(3):
        if segment == 2:
            ray, weight, is_submerged = refracted, refracted_weight, not is_submerged
        if weight[1] < 0.01:
            continue
        if segment > 0:
            depth = -max(-origin[2], 1e-3) if is_submerged else max(origin[2], 1e-3)
            origin = (origin[0], origin[1], depth)
        colour, transmittance, point, is_surface, body_index = _trace_segment(
            frame, bodies, capsules, blobs, noise, atlas, origin, ray, is_submerged, segment == 0
        )
        total = add_scaled(total, multiply(colour, weight), 1.0)
        if body_index >= 0 and segment != 1:
            visible_body, visibility = body_index, weight[1] * transmittance[1]
        if segment > 0:
            continue
        if not is_surface:
            break
        normal, foam, brightness = sample_surface(frame, bodies, noise, point)
        foam_colour = multiply(load(frame.foam_colour), transmittance)
        total = add_scaled(total, foam_colour, foam * brightness * (0.8 if is_submerged else 1.0))
        origin = (point[0], point[1], 0.0)
        ray, refracted, reflectance = _split_ray(frame, ray, normal, is_submerged)
        relief = 1 + 0.5 * (dot(normal, load(frame.light)) - frame.light[2])
        weight = scale(transmittance, (1 - foam) * reflectance * relief)
        refracted_weight = scale(transmittance, (1 - foam) * (1 - reflectance) * relief)
    return total, visible_body, visibility
