"""Arithmetic on 3-tuples, and look-ups in the noise volume and the texture atlas."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Vector = tuple[float, float, float]
Record = Any
"""A row, or rows, of a layout in `records`. Numba exposes the fields as attributes."""
Function = TypeVar("Function", bound=Callable[..., Any])

NOISE_SIDE = 64
NOISE_CELLS_PER_UNIT = 3.0
TEXTURE_SIDE = 256
FAR_M = 1e4
_OPTIONS: dict[str, Any] = {
    "cache": True,
    "fastmath": True,
    "error_model": "numpy",
    "nogil": True,
    # Arrays are passed as large structs, so inlining every call doubles the speed.
    "forceinline": True,
    # No reference counting, and no C entry point, which would only add compile time.
    "_nrt": False,
    "no_cfunc_wrapper": True,
}


def compile_kernel(function: Function) -> Function:
    return cast(Function, numba.njit(**_OPTIONS)(function))


@compile_kernel
def load(field: Record) -> Vector:
    return 1.0 * field[0], 1.0 * field[1], 1.0 * field[2]


@compile_kernel
def add_scaled(a: Vector, b: Vector, factor: float) -> Vector:
    return a[0] + b[0] * factor, a[1] + b[1] * factor, a[2] + b[2] * factor


@compile_kernel
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@compile_kernel
def scale(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@compile_kernel
def multiply(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@compile_kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compile_kernel
def normalize(a: Vector) -> Vector:
    return scale(a, 1 / math.sqrt(dot(a, a) + 1e-12))


@compile_kernel
def blend(a: Vector, b: Vector, fraction: float) -> Vector:
    return add_scaled(a, subtract(b, a), fraction)


@compile_kernel
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@compile_kernel
def smoothstep(low: float, high: float, value: float) -> float:
    fraction = clamp((value - low) / (high - low), 0.0, 1.0)
    return fraction * fraction * (3 - 2 * fraction)


@compile_kernel
def wrap(value: float) -> float:
    """Return the fractional part, in [0, 1)."""
    return value - math.floor(value)


@compile_kernel
def invert(direction: Vector) -> Vector:
    """Return the component-wise reciprocal, which stays finite."""
    return (
        1 / math.copysign(abs(direction[0]) + 1e-9, direction[0]),
        1 / math.copysign(abs(direction[1]) + 1e-9, direction[1]),
        1 / math.copysign(abs(direction[2]) + 1e-9, direction[2]),
    )


@compile_kernel
def intersect_box(
    origin: Vector, inverse: Vector, low: Vector, high: Vector
) -> tuple[float, float]:
    """Return the ray's entry and exit distances. It misses the box if entry > exit."""
    a, b = multiply(subtract(low, origin), inverse), multiply(subtract(high, origin), inverse)
    entry = max(max(min(a[0], b[0]), min(a[1], b[1])), min(a[2], b[2]))
    return entry, min(min(max(a[0], b[0]), max(a[1], b[1])), max(a[2], b[2]))


@compile_kernel
def sample_noise(volume: Record, x: float, y: float, z: float) -> tuple[float, float]:
    """Return two independent smooth fields with unit variance and features about 1 wide."""
    x, y, z = x * NOISE_CELLS_PER_UNIT, y * NOISE_CELLS_PER_UNIT, z * NOISE_CELLS_PER_UNIT
    x0, y0, z0 = math.floor(x), math.floor(y), math.floor(z)
    u, v, w = x - x0, y - y0, z - z0
    mask = NOISE_SIDE - 1
    left, right = numba.uint32(int(x0) & mask), numba.uint32(int(x0 + 1) & mask)
    first = second = 0.0
    for corner in range(4):
        row = numba.uint32((int(y0) + (corner & 1)) & mask)
        layer = numba.uint32((int(z0) + (corner >> 1)) & mask)
        weight = (v if corner & 1 else 1 - v) * (w if corner >> 1 else 1 - w)
        first += weight * ((1 - u) * volume[layer, row, left, 0] + u * volume[layer, row, right, 0])
        second += weight * (
            (1 - u) * volume[layer, row, left, 1] + u * volume[layer, row, right, 1]
        )
    return first, second


@compile_kernel
def sample_texture(atlas: Record, index: float, x: float, y: float) -> Vector:
    """Return the bilinear colour of a texture that repeats with period 1."""
    x, y, layer = x * TEXTURE_SIDE, y * TEXTURE_SIDE, int(index) % atlas.shape[0]
    x0, y0 = math.floor(x), math.floor(y)
    colour = (0.0, 0.0, 0.0)
    for corner in range(4):
        column = (int(x0) + (corner & 1)) & (TEXTURE_SIDE - 1)
        row = (int(y0) + (corner >> 1)) & (TEXTURE_SIDE - 1)
        weight = (x - x0 if corner & 1 else 1 - x + x0) * (y - y0 if corner >> 1 else 1 - y + y0)
        texel = (
            1.0 * atlas[layer, row, column, 0],
            1.0 * atlas[layer, row, column, 1],
            1.0 * atlas[layer, row, column, 2],
        )
        colour = add_scaled(colour, texel, weight / 255)
    return colour
