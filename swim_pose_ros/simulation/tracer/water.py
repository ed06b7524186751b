"""Waves, foam, spray, bubbles and caustics."""

from __future__ import annotations

import math

from swim_pose_ros.simulation.tracer.vectors import (
    Record,
    Vector,
    add_scaled,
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


@compile_kernel
def compute_wave_height(frame: Record, noise: Record, point: Vector) -> float:
    x, y = 3.5 * point[0] + frame.noise_offset[0], 3.5 * point[1]
    return float(frame.wave_height_m * sample_noise(noise, x, y, 2.5 * frame.time_s)[0])


@compile_kernel
def _measure_wakes(frame: Record, bodies: Record, point: Vector) -> tuple[float, float, Vector]:
    """Return the foam density, the turbulence and the bow waves' slope at a surface point."""
    foam, turbulence, slope = 0.0, 0.0, (0.0, 0.0, 0.0)
    for index in range(int(frame.first_body), int(frame.stop_body)):
        body = bodies[index]
        offset, direction = subtract(point, load(body.pelvis)), load(body.direction)
        ahead = offset[0] * direction[0] + offset[1] * direction[1]
        aside = offset[1] * direction[0] - offset[0] * direction[1]
        if body.wake_speed <= 0 or abs(aside) > 2.2 or not -9 < ahead < 1.8:
            continue
        width = body.wake_width_m * (1 + 0.16 * max(0.7 - ahead, 0.0))
        profile = 1 / (1 + (aside / width) ** 2 / 3) ** 3
        tail = max(1 + min(ahead + 0.9, 0.0) / body.wake_length_m, 0.0)
        build_up = 0.45 * smoothstep(1.1, 0.5, ahead) + 0.55 * smoothstep(0.0, -0.9, ahead)
        foam += body.foam * profile * build_up * tail * (0.25 + 0.55 * tail * tail)
        extent = smoothstep(1.7, 0.7, ahead) * smoothstep(-9.0, -1.0, ahead)
        turbulence += (0.3 * body.wake_speed + 0.5 * body.foam) * extent * math.sqrt(profile)
        crest = ahead - 1.0 + 1.3 * math.sqrt(aside * aside + 0.03)
        if -1.5 < crest < 0.3:
            envelope = smoothstep(0.3, 0.0, crest) * smoothstep(-1.5, 0.0, crest)
            swell = body.wake_speed * envelope * smoothstep(1.6, 0.2, abs(aside))
            outward = (-direction[1] * aside, direction[0] * aside, 0.0)
            outward = normalize(add_scaled(outward, direction, 0.3))
            slope = add_scaled(slope, outward, 0.15 * swell * math.cos(11 * crest))
    return foam, min(turbulence, 1.4), slope


@compile_kernel
def compute_coverage(frame: Record, noise: Record, point: Vector, density: float) -> Vector:
    """Return the opacity and the brightness of white water, and its fine-scale noise."""
    x, y, z = scale(point, frame.foam_frequency)
    z += frame.noise_offset[2] - 7 * frame.time_s
    coarse, shading = sample_noise(noise, 0.3 * x, 0.3 * y, 0.3 * z)
    medium, lace = sample_noise(noise, 0.9 * x, 0.9 * y + 7, 0.9 * z)
    fine = sample_noise(noise, 3.1 * x, 3.1 * y, 3.1 * z + 3)[0]
    texture = 0.24 * coarse + 0.14 * medium + 0.1 * fine + 0.25 * (0.6 - abs(lace))
    level = min(density, 1.6) * (1 + 0.5 * texture) + texture * smoothstep(0.0, 0.3, density)
    opacity = smoothstep(0.0, frame.foam_softness, level - 0.22)
    return opacity, 0.93 + 0.06 * shading + 0.04 * medium + 0.03 * fine, fine


@compile_kernel
def sample_surface(
    frame: Record, bodies: Record, noise: Record, point: Vector
) -> tuple[Vector, float, float]:
    """Return the upward normal, and the foam's opacity and brightness."""
    foam, turbulence, slope = _measure_wakes(frame, bodies, point)
    x = point[0] * frame.wave_frequency * frame.wave_anisotropy + frame.noise_offset[0]
    y = point[1] * frame.wave_frequency + frame.noise_offset[1]
    swell = sample_noise(noise, x, y, 1.8 * frame.time_s)
    slope = add_scaled(slope, (swell[0], swell[1], 0.0), frame.wave_slope)
    if frame.ripple > 0:
        ripple = sample_noise(noise, 2.7 * x + 0.9 * y, 3.1 * y - 0.8 * x, 3.5 * frame.time_s + 9)
        slope = add_scaled(slope, (ripple[0], ripple[1], 0.0), frame.wave_slope * frame.ripple)
    if turbulence > 0.02:
        eddies = sample_noise(noise, 8 * point[0], 8 * point[1], 6 * frame.time_s + 4)
        slope = add_scaled(slope, (eddies[0], eddies[1], 0.0), frame.turbulence * turbulence)
    if frame.chop > 0:
        patches = sample_noise(noise, 0.3 * point[0], 0.8 * point[1], 1.0 * frame.noise_offset[2])
        foam += frame.chop * smoothstep(0.2, 1.8, patches[0])
    opacity, brightness = 0.0, 1.0
    if foam > 0.03:
        opacity, brightness, _ = compute_coverage(frame, noise, point, foam)
    return normalize((slope[0], slope[1], 1.0)), 0.93 * opacity, brightness


@compile_kernel
def sample_spray(
    frame: Record,
    bodies: Record,
    blobs: Record,
    noise: Record,
    origin: Vector,
    ray: Vector,
    limit: float,
    is_submerged: bool,
) -> Vector:
    """Return the opacity, brightness and distance of the spray or bubbles on a ray segment."""
    density, moment, inverse = 0.0, 0.0, invert(ray)
    level = ray[0] * ray[0] + ray[1] * ray[1]
    for index in range(int(frame.first_body), int(frame.stop_body)):
        body = bodies[index]
        entry, leave = intersect_box(origin, inverse, load(body.spray_min), load(body.spray_max))
        if body.foam <= 0 or max(entry, 0.0) > min(leave, limit):
            continue
        for part in range(blobs.shape[1]):
            blob = blobs[index, part]
            offset = subtract(load(blob.centre), origin)
            # Most blobs are rejected in the plan view, which needs no division.
            aside = offset[0] * ray[1] - offset[1] * ray[0]
            if aside * aside > 6 * blob.radius_m**2 * level or blob.density < 0.02:
                continue
            squash = (1.0, 1.0, 1.0 * blob.radius_m / blob.height_m)
            offset, direction = multiply(offset, squash), multiply(ray, squash)
            stretch = dot(direction, direction)
            distance = dot(offset, direction) / stretch
            miss = (dot(offset, offset) - distance * distance * stretch) / blob.radius_m**2
            if miss < 6:
                reach = 1.3 * blob.radius_m / math.sqrt(stretch)
                inside = smoothstep(-reach, reach, limit - distance)
                inside -= smoothstep(-reach, reach, -distance)
                weight = blob.density * (1 - miss / 6) ** 5 * inside
                density += weight
                moment += weight * clamp(distance, 0.0, limit)
    if density < 0.015:
        return 0.0, 1.0, 0.0
    distance = moment / density
    point = scale(add_scaled(origin, ray, distance), 1.7 if is_submerged else 1.2)
    opacity, brightness, fine = compute_coverage(frame, noise, point, density)
    drops = frame.droplets * smoothstep(0.0, 0.5, fine - 2.3 + 2.2 * math.sqrt(min(density, 0.5)))
    opacity *= 0.7 if is_submerged else 0.96
    return max(opacity, drops), brightness + 0.25 * drops, distance


@compile_kernel
def compute_caustics(frame: Record, noise: Record, point: Vector) -> float:
    """Return the factor by which the waves focus light on a submerged point."""
    if frame.caustics <= 0:
        return 1.0
    x = (point[0] + 0.3 * point[2]) * frame.caustic_frequency
    y = (point[1] + 0.4 * point[2]) * frame.caustic_frequency
    first, second = sample_noise(noise, x, y, 2.5 * frame.time_s + 13)
    ridges = max(1 - 1.6 * abs(first), 0.0) ** 3 + max(1 - 1.6 * abs(second), 0.0) ** 3
    return float(1 + frame.caustics * (ridges - 0.25))
