"""How much a track resembles itself after a delay, which shows its period without any model."""

from __future__ import annotations

import cv2
import numpy as np

from swim_pose_ros.model.arrays import Floats

_WINDOW_S = 3.0


def compute_self_similarity(thumbnails: Floats, lags: Floats, rate_hz: float) -> Floats:
    """Return (T, len(lags)) local autocorrelations of (T, D) thumbnails, with NaN for misses.

    Lags are in samples. A lag that few pairs of samples support tends to 0.
    """
    is_observed = ~np.isnan(thumbnails[:, 0])
    weights = is_observed[:, None].astype(np.float32)
    values = np.nan_to_num(thumbnails).astype(np.float32)
    sigma = _WINDOW_S * rate_hz
    values -= _smooth(values, sigma) / (_smooth(weights, sigma) + 1e-6)
    values *= weights / (np.linalg.norm(values, axis=1, keepdims=True) + 1e-6)

    whole_lags = np.arange(int(lags.max()) + 2)
    products, counts = np.zeros((2, len(values), len(whole_lags)), np.float32)
    for lag in whole_lags[1 : len(values)]:
        for rows in (np.s_[lag:], np.s_[:-lag]):
            products[rows, lag] += np.einsum("td,td->t", values[lag:], values[:-lag])
            counts[rows, lag] += is_observed[lag:] & is_observed[:-lag]
    correlations = _smooth(products, sigma) / (_smooth(counts, sigma) + 0.1)
    below, fraction = lags.astype(int), lags % 1
    return np.asarray(
        correlations[:, below] * (1 - fraction) + correlations[:, below + 1] * fraction
    )


def _smooth(values: Floats, sigma: float) -> Floats:
    blurred = cv2.GaussianBlur(values, (1, 0), 1, sigmaY=sigma, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(blurred, np.float32).reshape(values.shape)
