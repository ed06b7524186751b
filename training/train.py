"""Train one network on rendered scenes: python -m training.train {detector,crop} CHECKPOINT

An existing checkpoint is resumed, at the point of the schedule where it stopped.
"""

from __future__ import annotations

import argparse
import math
import random
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import nn

from swim_pose_ros.inference.layout import CROP_PX
from training.augmentation import Augmenter
from training.images import create_overlays, create_training_atlas
from training.losses import compute_crop_losses, compute_detector_losses
from training.networks import NETWORKS
from training.optimizer import create_optimizers
from training.rendering import Batch, render_batches

SIDES_PX = {"detector": 192, "crop": CROP_PX}
_WARMUP_STEPS = 40
_SAVE_INTERVAL_S = 30


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("kind", choices=NETWORKS)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--seconds", type=float, default=1500, help="length of the schedule")
    parser.add_argument("--stop-after", type=float, default=math.inf, help="seconds of this run")
    parser.add_argument("--start-from", type=Path, help="weights to use instead of ImageNet's")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--batch-size", type=int, default=256)
    parser.add_argument("--reuse", type=int, default=4, help="mean uses of each rendered scene")
    parser.add_argument("--buffer-batches", type=int, default=150, help="scenes kept, in batches")
    parser.add_argument("--learning-rate", type=float, default=2e-3)
    parser.add_argument("--workers", type=int, default=1, help="processes that pose the scenes")
    parser.add_argument("--freeze-stem", action="store_true", help="and the first stage, for speed")
    return parser.parse_args()


def replay_batches(source: Iterator[Batch], capacity: int, reuse: int) -> Iterator[Batch]:
    """Yield `reuse` random batches from a ring buffer for each batch of `source`."""
    buffer: Batch = {}
    for index, batch in enumerate(source):
        size = len(batch["images"])
        buffer = buffer or {
            name: v.new_empty(capacity * size, *v.shape[1:]) for name, v in batch.items()
        }
        for name, value in batch.items():
            buffer[name][index % capacity * size :][:size] = value
        # While the buffer is small, reuse would show the first scenes far too often.
        for _ in range(min(reuse, 1 + index // 4)):
            rows = torch.randint(
                min(index + 1, capacity) * size, (size,), device=batch["images"].device
            )
            yield {name: value[rows] for name, value in buffer.items()}


def seed_libraries(generator: np.random.Generator) -> None:
    random.seed(int(generator.integers(2**31)))
    torch.manual_seed(int(generator.integers(2**31)))


def save_checkpoint(model: nn.Module, path: Path, elapsed_s: float, sample_count: int) -> None:
    """Store the parameters as float16, as they ship."""
    parameters = dict(model.named_parameters())
    state = {
        name: (value.half() if name in parameters else value).contiguous()
        for name, value in model.state_dict().items()
    }
    temporary = path.with_suffix(".tmp")
    save_file(state, temporary, {"elapsed_s": str(elapsed_s), "sample_count": str(sample_count)})
    temporary.replace(path)


def main() -> None:
    deadline = time.monotonic() + (args := parse_arguments()).stop_after
    device, is_crop = "cuda" if torch.cuda.is_available() else "cpu", args.kind == "crop"
    weights = args.checkpoint if args.checkpoint.exists() else args.start_from
    elapsed_s, sample_count = 0.0, 0
    if weights:
        with safe_open(weights, "pt") as file:
            metadata = file.metadata()
        sample_count = int(metadata["sample_count"])
        elapsed_s = float(metadata["elapsed_s"]) * (weights == args.checkpoint)
    seed = [args.seed, sample_count]
    generator = np.random.default_rng(seed)
    seed_libraries(generator)
    torch.backends.cudnn.benchmark = True

    model = NETWORKS[args.kind](is_pretrained=weights is None)
    if weights:
        model.load_state_dict(load_file(weights))
    model.to(device, memory_format=torch.channels_last).train()
    for module in (model.pyramid.stem, model.pyramid.stem_norm, model.pyramid.stages[0]):
        module.requires_grad_(not args.freeze_stem)
    optimizers = create_optimizers(model)
    side, atlas = SIDES_PX[args.kind], create_training_atlas(generator, 400)
    banks = (
        torch.from_numpy(bank).to(device) for bank in (atlas, create_overlays(generator, 500, side))
    )
    augment = Augmenter(*banks, is_crop)
    rendered = render_batches(seed, args.batch_size, side, is_crop, atlas, device, args.workers)
    compute_losses = compute_crop_losses if is_crop else compute_detector_losses

    start, next_save_s, history = math.nan, elapsed_s, []
    for step, batch in enumerate(replay_batches(rendered, args.buffer_batches, args.reuse)):
        schedule = min((step + 1) / _WARMUP_STEPS, 1, 1.7 * (1 - elapsed_s / args.seconds))
        for group in (group for each in optimizers for group in each.param_groups):
            group["lr"] = args.learning_rate * schedule
        inputs, labels = augment(batch)
        with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
            outputs = model(inputs)
        losses = compute_losses(outputs, labels)
        history.append(torch.stack(list(losses.values())))
        model.zero_grad()
        history[-1].sum().backward()
        history[-1] = history[-1].detach()
        if nn.utils.clip_grad_norm_(model.parameters(), 3).isfinite():
            for optimizer in optimizers:
                optimizer.step()

        now, sample_count = time.monotonic(), sample_count + args.batch_size
        start = start if step else now - elapsed_s  # The first step compiles the tracer.
        elapsed_s = now - start
        is_finished = elapsed_s >= args.seconds or now >= deadline
        if is_finished or elapsed_s >= next_save_s:
            means = zip(losses, torch.stack(history).mean(0).tolist(), strict=True)
            summary = ", ".join(f"{name} {value:.3f}" for name, value in means)
            print(f"{args.kind}: {elapsed_s:.0f} s, {sample_count} samples, {summary}", flush=True)
            save_checkpoint(model, args.checkpoint, elapsed_s, sample_count)
            next_save_s, history = elapsed_s + _SAVE_INTERVAL_S, []
        if is_finished:
            break
    rendered.close()


if __name__ == "__main__":
    main()
