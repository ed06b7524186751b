"""Rendering a batch of frames on the CPU."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from swim_pose_ros.model.arrays import Image
from swim_pose_ros.simulation.records import World
from swim_pose_ros.simulation.textures import create_noise_volume
from swim_pose_ros.simulation.tracer.rays import trace_pixel
from swim_pose_ros.simulation.tracer.vectors import Record, clamp, compile_kernel

CHANNEL_COUNT = 5
"""Red, green, blue, the visible body's index within its frame plus 1, and its contribution."""
BODY_CHANNEL = 3
_MAX_INTERPOLATED_CONTRAST = 20
"""In 8-bit levels. A pixel between samples that differ by more is traced."""


@compile_kernel
def write_pixel(
    frames: Record,
    bodies: Record,
    capsules: Record,
    blobs: Record,
    noise: Record,
    atlas: Record,
    output: Record,
    index: int,
    row: int,
    column: int,
) -> None:
    """Trace one pixel of frame `index` into `output`, which is (F, H, W, CHANNEL_COUNT) uint8."""
    frame, height, width = frames[index], output.shape[1], output.shape[2]
    x, y = (column + 0.5 - width / 2) / width, (row + 0.5 - height / 2) / width
    colour, body, visibility = trace_pixel(frame, bodies, capsules, blobs, noise, atlas, x, y)
    for channel in range(3):
        output[index, row, column, channel] = int(255 * clamp(colour[channel], 0.0, 1.0) + 0.5)
    output[index, row, column, BODY_CHANNEL] = max(body + 1 - int(frame.first_body), 0)
    output[index, row, column, 4] = int(255 * clamp(visibility, 0.0, 1.0))


@compile_kernel
def _interpolate_pixel(image: Record, row: int, column: int, step: int) -> bool:
    """Fill a pixel from the grid of spacing 2 * `step`, and return whether that grid is smooth."""
    row_offset, column_offset = row & step, column & step
    top, bottom = row - row_offset, row + row_offset
    left, right = column - column_offset, column + column_offset
    if bottom >= image.shape[0] or right >= image.shape[1]:
        return False
    for channel in range(CHANNEL_COUNT):
        a, b = 1.0 * image[top, left, channel], 1.0 * image[top, right, channel]
        c, d = 1.0 * image[bottom, left, channel], 1.0 * image[bottom, right, channel]
        tolerance = 0 if channel == BODY_CHANNEL else _MAX_INTERPOLATED_CONTRAST
        if max(max(a, b), max(c, d)) - min(min(a, b), min(c, d)) > tolerance:
            return False
        image[row, column, channel] = int((a + b + c + d) / 4 + 0.5)
    return True


@compile_kernel
def _write_frame(
    frames: Record,
    bodies: Record,
    capsules: Record,
    blobs: Record,
    noise: Record,
    atlas: Record,
    output: Record,
    index: int,
    max_step: int,
) -> None:
    image, step = output[index], max_step
    while step > 0:
        for row in range(0, image.shape[0], step):
            for column in range(0, image.shape[1], step):
                is_on_coarser_grid = not (row | column) & step
                if step == max_step or not (
                    is_on_coarser_grid or _interpolate_pixel(image, row, column, step)
                ):
                    write_pixel(
                        frames, bodies, capsules, blobs, noise, atlas, output, index, row, column
                    )
        step //= 2


def render_frames(
    world: World, atlas: Image, size: tuple[int, int], subdivision_count: int = 0
) -> NDArray[np.uint8]:
    """Return (F, height, width, CHANNEL_COUNT) images for `size` = (width, height).

    Rays start on a grid of spacing 2 ** `subdivision_count` pixels, and each subdivision traces
    only where the grid shows contrast. Details that fall between the first rays can be lost.
    """
    output = np.empty((len(world.frames), size[1], size[0], CHANNEL_COUNT), np.uint8)
    for index in range(len(output)):
        _write_frame(*world, create_noise_volume(), atlas, output, index, 2**subdivision_count)
    return output
