"""Write a checkpoint into the package: python -m training.export {detector,crop} CHECKPOINT"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from swim_pose_ros.inference.runtime import WEIGHTS_DIRECTORY, Model
from swim_pose_ros.simulation.render import render_frames
from swim_pose_ros.simulation.textures import create_atlas
from training.litert_graph import convert_network
from training.networks import NETWORKS
from training.scenes import sample_scenes
from training.train import SIDES_PX

MAX_RELATIVE_ERROR = 0.02
"""Of the exported outputs, from rounding the weights to float16."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=NETWORKS)
    parser.add_argument("checkpoint", type=Path)
    args = parser.parse_args()
    network = NETWORKS[args.kind](is_pretrained=False).eval()
    network.load_state_dict(load_file(args.checkpoint))

    world, _ = sample_scenes([0], 1, args.kind == "crop")
    atlas = create_atlas(np.random.default_rng(0), 4)
    frames = render_frames(world, atlas, (SIDES_PX[args.kind],) * 2)
    image = np.dstack([frames[1, ..., :3], frames[0, ..., 1], frames[2, ..., 1]])
    example = torch.from_numpy(image).permute(2, 0, 1)[None].float()
    content = convert_network(network, example)
    for output, expected in zip(Model(content).run(image), network(example), strict=True):
        expected = expected[0].permute(1, 2, 0).detach().numpy()
        error = np.abs(output - expected).max() / np.abs(expected).max()
        if not error < MAX_RELATIVE_ERROR:
            raise SystemExit(
                f"Relative export error is {error:.3f}; expected under {MAX_RELATIVE_ERROR}."
            )
    (WEIGHTS_DIRECTORY / f"{args.kind}.tflite").write_bytes(content)


if __name__ == "__main__":
    main()
