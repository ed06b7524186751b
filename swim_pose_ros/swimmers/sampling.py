"""Which frames a network sees, and at what size."""

from __future__ import annotations

from dataclasses import dataclass

from swim_pose_ros.model.clip import Clip, Size


@dataclass(frozen=True)
class Sampling:
    """Sample `i` is frame `first + i * stride`, resized by `scale` to `size`."""

    first: int
    stride: int
    rate_hz: int
    scale: float
    size: Size

    @classmethod
    def from_clip(cls, clip: Clip, first: int, rate_hz: float, max_side_px: int) -> Sampling:
        # The offset keeps common rates, such as 75 over 30, off a rounding boundary.
        stride = max(round(clip.fps / rate_hz - 0.1), 1)
        scale = min(max_side_px / max(clip.size), 1)
        width, height = (max(round(side * scale), 1) for side in clip.size)
        return cls(first, stride, max(round(clip.fps / stride), 1), scale, (width, height))

    def find_nearest_sample(self, frame: int) -> int:
        return (frame - self.first + (self.stride - 1) // 2) // self.stride

    def get_frame(self, sample: int) -> int:
        return self.first + sample * self.stride

    def count_samples(self, duration_s: float) -> int:
        """Return how many samples last `duration_s`; at least one."""
        return max(round(duration_s * self.rate_hz), 1)
