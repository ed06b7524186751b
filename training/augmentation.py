"""What cameras and codecs do to an image. Frames are (N, 3 moments, RGB, H, W) in [0, 1]."""

from __future__ import annotations

import math
import random

import torch
from torch import Tensor
from torch.nn import functional

from swim_pose_ros.inference.layout import PADDING_VALUE
from swim_pose_ros.model.activity import Activity
from swim_pose_ros.model.skeleton import OPPOSITE
from training.rendering import Batch

_LUMA = (0.299, 0.587, 0.114)
_CHUNK_COUNT = 8
"""Resampling filters are drawn for this many parts of a batch."""


class Augmenter:
    def __init__(self, atlas: Tensor, overlays: Tensor, is_crop: bool) -> None:
        """`atlas` and `overlays` are (count, H, W, channels) uint8 on the training device."""
        self._dtype = torch.half if atlas.is_cuda else torch.float
        side = overlays.shape[1]
        textures = atlas.permute(0, 3, 1, 2).float() / 255
        self._stills = functional.interpolate(textures, side, mode="area").to(self._dtype)
        self._overlays = overlays.permute(0, 3, 1, 2).contiguous().to(self._dtype) / 255
        self._is_crop = is_crop
        self._luma = torch.tensor(_LUMA).to(self._stills).view(3, 1, 1)
        index = torch.arange(8)
        cosines = torch.cos(math.pi / 8 * index[:, None] * (index + 0.5)) / 2
        cosines[0] /= math.sqrt(2)
        self._dct = torch.block_diag(*[cosines] * (side // 8)).to(self._stills)
        frequency = index.repeat(side // 8)
        self._quantiser = (1 + 0.35 * (frequency[:, None] + frequency)).to(self._stills)

    def __call__(self, batch: Batch) -> tuple[Tensor, Batch]:
        """Return the networks' (N, 5, H, W) input, and the labels that still hold."""
        batch = _mirror(batch) if random.random() < 0.5 else batch
        x = batch["images"].to(self._dtype) / 255
        self._count = len(x)
        # Pure clutter, and nobody in it.
        still_count = len(x) // 40
        x[:still_count] = self._choose(self._stills)[:still_count]
        body_number = batch["body_number"].clone()
        body_number[:still_count] = 0
        overlay = (
            self._choose(self._overlays)
            * self._bernoulli(0.1)
            * self._uniform(0.2, 1.3).clamp(max=1)
        )
        x = self._grade(torch.addcmul(overlay[:, :, :3], x, 1 - overlay[:, :, 3:]))
        x = torch.cat(
            [self._resample(chunk) for chunk in x.flatten(0, 1).chunk(_CHUNK_COUNT)]
        ).view_as(x)
        x = self._pad(torch.addcmul(x, torch.randn_like(x[:, :, :1]), self._uniform(0, 0.15) ** 2))
        grey = (x * self._luma).sum(2)
        # At either end of a clip a neighbouring frame is the frame itself.
        context = torch.lerp(
            grey[:, ::2], grey[:, 1:2], (self._uniform(0, 1, 2)[:, 0] < 0.04).to(x)
        )
        inputs = (torch.cat([x[:, 1], context], 1).clamp(0, 1) * 255).round()
        return inputs.contiguous(memory_format=torch.channels_last), batch | {
            "body_number": body_number
        }

    def _uniform(self, low: float, high: float, channel_count: int = 1) -> Tensor:
        return self._stills.new_empty(self._count, 1, channel_count, 1, 1).uniform_(low, high)

    def _bernoulli(self, probability: float) -> Tensor:
        return (self._uniform(0, 1) < probability).to(self._dtype)

    def _choose(self, bank: Tensor) -> Tensor:
        return bank[torch.randint(len(bank), (self._count,), device=bank.device)][:, None]

    def _grade(self, x: Tensor) -> Tensor:
        """Vary contrast, white balance, uneven lighting, exposure, saturation and gamma."""
        brightness = x[:, 1:2].mean((2, 3, 4), keepdim=True)
        x = x * (0.48 / (brightness + 0.02)) ** self._uniform(0.3, 1)
        mean = x[:, 1:2].mean((3, 4), keepdim=True)
        spread = (x[:, 1:2] - mean).abs().mean((2, 3, 4), keepdim=True)
        automatic = (0.11 / (spread + 0.015)) ** (self._uniform(0, 1) * self._bernoulli(0.6))
        x = torch.lerp(mean, x, automatic * self._uniform(-0.35, 0.35).exp())
        balance = (mean.mean(2, keepdim=True) / (mean + 0.1)) ** (
            self._uniform(0, 0.5) * self._bernoulli(0.15)
        )
        darkness = 1 - self._bernoulli(0.12) * self._uniform(0.2, 0.6)
        gain = balance * darkness * self._uniform(0.87, 1.13, 3) * self._uniform(0.75, 1.3)
        lighting = torch.randn(self._count, 1, 4, 4, device=x.device, dtype=x.dtype)
        lighting = functional.interpolate(lighting, x.shape[-1], mode="bilinear")[:, None]
        x = x * (gain * (lighting * self._uniform(0, 0.5) ** 2).exp())
        saturation = self._uniform(0.6, 1.5) * (1 - self._bernoulli(0.03))
        x = torch.lerp(x.mean(2, keepdim=True), x, saturation)
        return x.clamp(0.002, 1) ** self._uniform(-0.3, 0.4).exp()

    def _resample(self, x: Tensor) -> Tensor:
        """Blur, sharpen, compress and upsample (M, RGB, H, W) images."""
        side = x.shape[-1]
        if random.random() < 0.3:
            kernel = random.choice([(1, 3), (1, 3), (1, 5), (3, 3), (3, 3), (3, 1)])
            padding = (kernel[0] // 2, kernel[1] // 2)
            blurred = functional.avg_pool2d(x, kernel, 1, padding, count_include_pad=False)
            x = torch.lerp(x, blurred, -1.0 if kernel == (3, 3) and random.random() < 0.6 else 1.0)
        # A distant swimmer's crop is upsampled from few pixels.
        shrink = math.exp(random.uniform(-0.8 if self._is_crop else -0.6, 0))
        low = side if random.random() < 0.5 else 8 * round(side * shrink / 8)
        if low < side:
            x = functional.adaptive_avg_pool2d(x, low)
        if random.random() < 0.75:
            luma = (x * self._luma).sum(1, keepdim=True)
            chroma = functional.avg_pool2d(x - luma, random.choice([2, 2, 4] if low > 80 else [2]))
            dct, step = (
                self._dct[:low, :low],
                random.uniform(0.004, 0.035) * self._quantiser[:low, :low],
            )
            luma = dct.T @ ((dct @ luma @ dct.T / step).round() * step) @ dct
            x = luma + functional.interpolate(chroma, low, mode="bilinear")
        return x if low == side else functional.interpolate(x, side, mode="bilinear")

    def _pad(self, x: Tensor) -> Tensor:
        """Cut a crop off at the image's edges."""
        if not self._is_crop:
            return x
        axis = torch.linspace(0, 1, x.shape[-1], device=x.device)
        left, right, top, bottom = (
            ramp >= self._uniform(0, 0.46) * self._bernoulli(probability)
            for ramp, probability in (
                (axis, 0.07),
                (1 - axis, 0.07),
                (axis[:, None], 0.1),
                (1 - axis[:, None], 0.1),
            )
        )
        return torch.where(left & right & top & bottom, x, PADDING_VALUE / 255)


def _mirror(batch: Batch) -> Batch:
    """Return the scenes flipped left to right. The other arm then leads an alternating stroke."""
    flip = batch["joints"].new_tensor([-1, 1, 1])
    activity = batch["activity"]
    is_alternating = (activity == Activity.FREESTYLE) | (activity == Activity.BACKSTROKE)
    return batch | {
        "images": batch["images"].flip(-1),
        "joints": batch["joints"][:, :, list(OPPOSITE)] * flip,
        "phase": (batch["phase"] + 0.5 * is_alternating) % 1,
        "travel": batch["travel"] * flip,
        "up": batch["up"] * flip,
    }
