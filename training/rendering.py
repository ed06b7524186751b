"""An endless seeded stream of rendered, labelled scenes, traced on the GPU where there is one."""

from __future__ import annotations

import multiprocessing
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import count

import torch
from torch import Tensor
from torch.nn import functional

from swim_pose_ros.model.arrays import Image
from swim_pose_ros.simulation.records import World
from swim_pose_ros.simulation.render import CHANNEL_COUNT, render_frames, write_pixel
from swim_pose_ros.simulation.textures import create_noise_volume
from training.scenes import sample_scenes

Batch = dict[str, Tensor]
"""`images` (N, 3 frames, RGB, side, side) uint8, `visibility`, and the fields of `Labels`."""
_GPU_OVERSAMPLING = 1.25
"""Reduces aliasing. A CPU cannot afford it."""
_BLOCK = (8, 8)


def create_cuda_tracer(atlas: Image, side: int) -> Callable[[World], Tensor]:
    from numba import cuda

    @cuda.jit(fastmath=True, max_registers=128)
    def write_pixels(frames, bodies, capsules, blobs, noise, textures, output):  # type: ignore[no-untyped-def]
        column, row, index = cuda.grid(3)
        write_pixel(frames, bodies, capsules, blobs, noise, textures, output, index, row, column)

    constants = cuda.to_device(create_noise_volume()), cuda.to_device(atlas)

    def trace(world: World) -> Tensor:
        shape = (len(world.frames), side, side, CHANNEL_COUNT)
        output = torch.empty(shape, dtype=torch.uint8, device="cuda")
        grid = (side // _BLOCK[0], side // _BLOCK[1], len(world.frames))
        arrays = [cuda.to_device(records) for records in world]
        write_pixels[grid, _BLOCK](*arrays, *constants, cuda.as_cuda_array(output))
        return output

    return trace


def render_batches(
    seed: list[int],
    batch_size: int,
    side: int,
    is_crop: bool,
    atlas: Image,
    device: str,
    worker_count: int,
) -> Iterator[Batch]:
    traced_side = round(side * _GPU_OVERSAMPLING) if device == "cuda" else side
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["training.scenes"])
    with ProcessPoolExecutor(worker_count, context) as workers:
        jobs = (
            workers.submit(sample_scenes, [*seed, index], batch_size, is_crop) for index in count()
        )
        pending = deque(next(jobs) for _ in range(2 * worker_count))
        trace = create_cuda_tracer(atlas, traced_side) if device == "cuda" else None
        for job in jobs:
            pending.append(job)
            world, labels = pending.popleft().result()
            batch = {
                name: torch.from_numpy(value).to(device) for name, value in labels._asdict().items()
            }
            if trace:
                traced = trace(world)
            else:
                traced = torch.from_numpy(render_frames(world, atlas, (traced_side, traced_side)))
            colours = traced[..., :3].permute(0, 3, 1, 2).float()
            images = functional.interpolate(colours, side, mode="bilinear", antialias=True)
            batch["images"] = images.round().byte().contiguous().view(batch_size, 3, 3, side, side)
            batch["visibility"] = _measure_visibility(traced[1::3, ::2, ::2], batch)
            yield batch


def _measure_visibility(traced: Tensor, batch: Batch) -> Tensor:
    """Return each swimmer's visible area, weighted by contrast, in square statures."""
    numbers, contribution = traced[..., 3].flatten(1).long(), traced[..., 4].flatten(1) / 255
    areas = contribution.new_zeros(len(traced), 256).scatter_add_(1, numbers, contribution)
    own = areas.gather(1, batch["body_number"].long()) / numbers.shape[1]
    return own / batch["stature"].clamp(min=1e-3) ** 2
