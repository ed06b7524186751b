"""The detector and the crop network. `inference.layout` describes their inputs and outputs."""

from __future__ import annotations

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from swim_pose_ros.inference.layout import CROP_PX, DETECTOR_CHANNELS, VECTOR_SIZE
from swim_pose_ros.model.skeleton import JOINT_COUNT

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
"""It has no squeeze-and-excitation, whose pooling would tie the detector to its tile size."""


def _create_block(input_count: int, output_count: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(input_count, input_count, kernel, 1, kernel // 2, groups=input_count, bias=False),
        nn.BatchNorm2d(input_count),
        nn.Conv2d(input_count, output_count, 1, bias=False),
        nn.BatchNorm2d(output_count),
        nn.ReLU(),
    )


class FeaturePyramid(nn.Module):
    """A timm backbone with a five-channel stem, and a top-down decoder from stride 32."""

    def __init__(self, widths: list[int], is_pretrained: bool) -> None:
        super().__init__()
        backbone = timm.create_model(BACKBONE, pretrained=is_pretrained)
        colour = backbone.conv_stem.weight.data
        self.stem = nn.Conv2d(5, len(colour), 3, 2, 1, bias=False)
        self.stem.weight.data = torch.cat([colour, 0.03 * torch.randn(len(colour), 2, 3, 3)], 1)
        self.stem_norm, self.stages = backbone.bn1, backbone.blocks[:-1]
        # Scales the colours, and turns the two grey images into differences from the middle one.
        mixing = torch.eye(5) / 58
        mixing[3:, :3] = -torch.tensor([0.299, 0.587, 0.114]) / 58
        mixing[3:] *= 1.5
        self.register_buffer("mixing", mixing[..., None, None], persistent=False)
        self.register_buffer("offset", torch.tensor([-2.0, -2, -2, 0, 0]), persistent=False)

        features = self.eval().extract_features(torch.zeros(1, 5, 64, 64))
        last_by_size = {feature.shape[-1]: index for index, feature in enumerate(features)}
        self.taps = list(last_by_size.values())[::-1][: len(widths)]
        self.laterals = nn.ModuleList(
            nn.Conv2d(features[tap].shape[1], width, 1)
            for tap, width in zip(self.taps, widths, strict=True)
        )
        self.blocks = nn.ModuleList(
            nn.Sequential(_create_block(width, width, 5), _create_block(width, following, 3))
            for width, following in zip(widths, [*widths[1:], widths[-1]], strict=True)
        )

    def extract_features(self, images: Tensor) -> list[Tensor]:
        with torch.autocast(images.device.type, enabled=False):
            normalized = functional.conv2d(images.float(), self.mixing, self.offset)
        x = self.stem_norm(self.stem(normalized))
        return [x := stage(x) for stage in self.stages]

    def decode(self, features: list[Tensor], coarser: Tensor | None, levels: range) -> Tensor:
        """Return the output of `levels`, given that of the level before. Level 0 is stride 32."""
        for level in levels:
            x = self.laterals[level](features[self.taps[level]])
            if coarser is not None:
                with torch.autocast(x.device.type, enabled=False):
                    x = x + functional.interpolate(coarser, scale_factor=2.0)
            coarser = x = self.blocks[level](x)
        return x


class Detector(nn.Module):
    def __init__(self, is_pretrained: bool) -> None:
        super().__init__()
        self.pyramid = FeaturePyramid([96, 96, 64], is_pretrained)
        self.head = nn.Conv2d(64, DETECTOR_CHANNELS, 1)
        self.head.bias.data[0] = -4

    def forward(self, images: Tensor) -> tuple[Tensor]:
        features = self.pyramid.extract_features(images)
        return (self.head(self.pyramid.decode(features, None, range(3))),)


class CropNetwork(nn.Module):
    """A summary of the whole crop gives the vector, and tells the heat maps which body is meant."""

    def __init__(self, is_pretrained: bool) -> None:
        super().__init__()
        self.pyramid = FeaturePyramid([96, 96, 64, 48], is_pretrained)
        # Pools features near the centre. A dense layer over all cells learns far more slowly.
        self.summary = nn.Sequential(
            *_create_block(64, 384, 3),
            nn.Conv2d(384, 384, CROP_PX // 16, groups=384, bias=False),
            nn.BatchNorm2d(384),
            nn.Conv2d(384, 256, 1, bias=False),
            nn.BatchNorm2d(256),
            nn.ReLU(),
        )
        window = torch.hann_window(CROP_PX // 16 + 2, periodic=False)[1:-1]
        self.summary[5].weight.data[:] = 0.3 * torch.outer(window, window)
        self.feedback = nn.Conv2d(256, 64, 1)
        self.vector_head = nn.Sequential(nn.Conv2d(256, VECTOR_SIZE, 1))
        del self.pyramid.blocks[-1][0]  # A third of the cost of training, at this resolution.
        self.heat_head = nn.Conv2d(48, JOINT_COUNT, 1)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features = self.pyramid.extract_features(images)
        coarse = self.pyramid.decode(features, None, range(2))
        summary = self.summary(coarse)
        decoded = self.pyramid.decode(features, coarse + self.feedback(summary), range(2, 4))
        return self.heat_head(decoded), self.vector_head(summary)


NETWORKS = {"detector": Detector, "crop": CropNetwork}
