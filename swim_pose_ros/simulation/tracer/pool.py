"""The fixed surroundings: basin, ropes, deck, starting blocks, flags and hall."""

from __future__ import annotations

import math

from swim_pose_ros.simulation.tracer.vectors import (
    FAR_M,
    Record,
    Vector,
    add_scaled,
    blend,
    compile_kernel,
    dot,
    intersect_box,
    invert,
    load,
    multiply,
    sample_noise,
    sample_texture,
    scale,
    smoothstep,
    wrap,
)

_BLACK = (0.0, 0.0, 0.0)
_HALL_HEIGHT_M = 7.0
_FLAGS_FROM_WALL_M = 5.0


@compile_kernel
def intersect_ropes(
    frame: Record, noise: Record, origin: Vector, ray: Vector, limit: float
) -> tuple[float, Vector]:
    """Return the distance and colour of the nearest lane rope; `limit` without a hit."""
    colour, reach = _BLACK, frame.rope_radius_m + 0.04
    if frame.rope_radius_m <= 0:
        return limit, colour
    low = (0.0, 0.0, -reach)
    high = (1.0 * frame.length_m, 1.0 * frame.lane_width_m * frame.lane_count, reach)
    entry, leave = intersect_box(origin, invert(ray), low, high)
    entry, leave = max(entry, 0.0), min(leave, limit)
    if entry > leave:
        return limit, colour
    y_entry, y_leave = origin[1] + entry * ray[1], origin[1] + leave * ray[1]
    first = max(int((min(y_entry, y_leave) - reach) / frame.lane_width_m + 1), 1)
    last = int(min((max(y_entry, y_leave) + reach) / frame.lane_width_m, frame.lane_count - 1))
    across = ray[1] * ray[1] + ray[2] * ray[2] + 1e-9
    for rope in range(first, last + 1):
        y = rope * frame.lane_width_m - origin[1]
        distance = (y * ray[1] - origin[2] * ray[2]) / across
        x = origin[0] + distance * ray[0]
        sway, heave = sample_noise(noise, 0.7 * x, 3.0 * rope, 1.2 * frame.time_s)
        height = origin[2] + distance * ray[2] - 0.4 * frame.wave_height_m * heave
        miss = (distance * ray[1] - y - 0.5 * frame.wave_height_m * sway) ** 2 + height * height
        disc = 1 - (2 * wrap(x / frame.rope_disc_m) - 1) ** 4
        radius = frame.rope_radius_m * (0.6 + 0.4 * disc)
        if miss > radius * radius or not 0 < x < frame.length_m:
            continue
        half_chord = math.sqrt((radius * radius - miss) / across)
        if distance + half_chord < 0 or distance - half_chord > limit:
            continue
        limit = max(distance - half_chord, 0.0)
        if min(x, frame.length_m - x) < frame.rope_end_m:
            colour = load(frame.rope_end_colour)
        elif wrap(x / frame.rope_segment_m) < frame.rope_duty:
            colour = load(frame.rope_stripe_colour)
        else:
            colour = load(frame.rope_alternate_colour) if rope % 5 > 2 else load(frame.rope_colour)
        top = (height - half_chord * ray[2]) / radius
        colour = scale(colour, (0.55 + 0.45 * disc) * (0.8 + 0.3 * top))
    return limit, colour


@compile_kernel
def intersect_basin(frame: Record, origin: Vector, ray: Vector) -> float:
    """Return the distance from a submerged origin to the floor or a wall."""
    high = (1.0 * frame.length_m, 1.0 * frame.lane_width_m * frame.lane_count, FAR_M)
    return max(intersect_box(origin, invert(ray), (0.0, 0.0, -1.0 * frame.depth_m), high)[1], 0.0)


@compile_kernel
def shade_basin(
    frame: Record, noise: Record, atlas: Record, point: Vector, distance: float
) -> Vector:
    x, y, z = point
    from_wall = min(x, frame.length_m - x)
    is_floor = z < 1e-3 - frame.depth_m
    is_side = not is_floor and from_wall > 1e-3
    u, v = (x if is_side else y), (x if is_floor else z)
    stain, patch = sample_noise(noise, 0.35 * u, 0.35 * v, 1.0 * frame.noise_offset[1])
    colour = scale(load(frame.floor_colour), (1 + frame.mottle * stain) * (0.7 + 0.3 * is_floor))
    if wrap(u / frame.tile_m) < 0.12 or wrap(0.5 * v / frame.tile_m) < 0.06:
        colour = scale(colour, 1 - frame.tile_contrast / (1 + 0.15 * distance))
    if frame.floor_contrast > 0 and wrap(0.07 * u) < 0.5 and wrap(0.09 * v + 0.3) < 0.6:
        logo = sample_texture(atlas, frame.floor_texture, 0.2 * u, -0.2 * v)
        colour = blend(colour, multiply(logo, load(frame.tint)), frame.floor_contrast)
    from_line = abs(wrap(y / frame.lane_width_m) - 0.5) * frame.lane_width_m
    from_bar = abs(from_wall - 2) if is_floor else abs(z + 0.4)
    is_line = from_line < frame.line_width_m and (from_wall > 2 or not is_floor)
    if not is_side and (is_line or (from_bar < frame.line_width_m and from_line < 0.45)):
        colour = load(frame.line_colour)
    if frame.sun_patch > 0 and is_floor and patch > 0.4:
        window = smoothstep(0.3, 0.25, abs(wrap(0.3 * x + 0.1 * y) - 0.5))
        window *= smoothstep(0.2, 0.15, abs(wrap(0.22 * y + 0.03 * stain) - 0.5))
        colour = add_scaled(colour, (0.6, 0.9, 1.0), frame.sun_patch * window)
    return colour


@compile_kernel
def intersect_fixtures(
    frame: Record, origin: Vector, ray: Vector, limit: float
) -> tuple[float, Vector]:
    """Return the distance and colour of the nearest starting block or backstroke flag."""
    colour, inverse, width = _BLACK, invert(ray), 1.0 * frame.lane_width_m * frame.lane_count
    for end in range(2):
        if frame.has_flags:
            x = abs(end * frame.length_m - _FLAGS_FROM_WALL_M)
            distance = (x - origin[0]) * inverse[0]
            _, y, z = add_scaled(origin, ray, distance)
            drop = 2.1 - 0.3 * (1 - (2 * y / width - 1) ** 2) - z
            is_flag = 0 < drop < 0.42 - 0.9 * abs(wrap(3 * y) - 0.5)
            if is_flag and 0 < distance < limit and 0 < y < width:
                limit = distance
                is_striped = wrap(1.5 * y) < 0.5
                colour = load(frame.rope_stripe_colour if is_striped else frame.rope_end_colour)
        if frame.has_blocks:
            x, top = end * (frame.length_m + 0.7), frame.deck_height_m + 0.45
            entry, leave = intersect_box(origin, inverse, (x - 0.7, 0.0, 0.0), (x, width, top))
            if not 0 < entry < min(leave, limit):
                continue
            aside = (wrap((origin[1] + entry * ray[1]) / frame.lane_width_m) - 0.5) * (
                frame.lane_width_m * math.copysign(1.0, ray[1])
            )
            gap = max(-0.27 - aside, 0.0) if aside < 0.27 else frame.lane_width_m - 0.27 - aside
            distance = entry + gap * abs(inverse[1])
            if distance < min(leave, limit):
                limit = distance
                is_top = origin[2] + distance * ray[2] > top - 0.08
                colour = load(frame.line_colour if is_top else frame.wall_colour)
                colour = scale(colour, 0.7 if gap > 0 else 1.0)
    return limit, colour


@compile_kernel
def _shade_ceiling(frame: Record, noise: Record, ray: Vector) -> Vector:
    x, y = ray[0] / (abs(ray[2]) + 0.25), ray[1] / (abs(ray[2]) + 0.25)
    clouds, lamps = sample_noise(noise, 2 * x, 2 * y, 1.0 * frame.noise_offset[0])
    colour = scale(load(frame.sky_colour), 1 + 0.25 * clouds)
    glare = smoothstep(2.2 - 8 * frame.glare_size, 2.4 - 8 * frame.glare_size, lamps)
    glare += 3 * smoothstep(0.994, 0.998, dot(ray, load(frame.light)))
    return add_scaled(colour, (1.0, 1.0, 0.95), frame.glare * glare)


@compile_kernel
def _shade_deck(frame: Record, atlas: Record, point: Vector, from_pool: float) -> Vector:
    x, y, _ = point
    if abs(x - frame.mat_centre[0]) < frame.mat_m and abs(y - frame.mat_centre[1]) < 0.42:
        return load(frame.edge_colour)
    colour = load(frame.deck_colour)
    if frame.has_water and from_pool < 0.3:
        return blend(colour, load(frame.wall_colour), 0.3 + 0.3 * (wrap(9 * (x + y)) < 0.5))
    if wrap(x / frame.tile_m) < 0.08 or wrap(y / frame.tile_m) < 0.08:
        colour = scale(colour, 1 - frame.tile_contrast)
    clutter = sample_texture(atlas, frame.deck_texture, 0.17 * x, 0.17 * y)
    return blend(colour, clutter, frame.deck_contrast)


@compile_kernel
def trace_hall(
    frame: Record, noise: Record, atlas: Record, origin: Vector, ray: Vector
) -> tuple[float, Vector, bool]:
    """Return the distance and colour of what a ray in air reaches, and whether it is water."""
    inverse, width = invert(ray), 1.0 * frame.lane_width_m * frame.lane_count
    margin = 1.0 * frame.deck_width_m
    high = (frame.length_m + margin, width + margin, FAR_M)
    to_wall = max(intersect_box(origin, inverse, (-margin, -margin, -FAR_M), high)[1], 0.0)
    to_deck = max((frame.deck_height_m - origin[2]) * inverse[2], 0.0)
    is_below_deck = origin[2] < frame.deck_height_m
    if is_below_deck or (ray[2] < 0 and to_deck < to_wall):
        point = add_scaled(origin, ray, 0.0 if is_below_deck else to_deck)
        from_pool = max(max(-point[0], point[0] - frame.length_m), max(-point[1], point[1] - width))
        if from_pool > 0 or not frame.has_water:
            return to_deck, _shade_deck(frame, atlas, point, from_pool), False
        to_edge = intersect_basin(frame, origin, ray)
        x, y, z = add_scaled(origin, ray, to_edge)
        if z < 0:
            return -origin[2] * inverse[2], _BLACK, True
        if z < frame.deck_height_m:
            is_pad = abs(wrap((x + y) / frame.lane_width_m) - 0.5) < 0.42
            return to_edge, scale(load(frame.edge_colour), 1.0 if is_pad else 0.35), False
    x, y, z = add_scaled(origin, ray, to_wall)
    if z > _HALL_HEIGHT_M and ray[2] > 0:
        return FAR_M, _shade_ceiling(frame, noise, ray), False
    u, v = (x + y) / frame.wall_texture_m, -z / frame.wall_texture_m
    banner = sample_texture(atlas, frame.wall_texture + math.floor(u) % 4, u, v)
    colour = blend(load(frame.wall_colour), banner, frame.wall_contrast)
    if z > 2.5 and wrap(0.21 * (x + y)) < 2 * frame.glare_size:
        colour = add_scaled(colour, (1.0, 1.0, 1.0), 0.25 * frame.glare)
    return to_wall, colour, False
