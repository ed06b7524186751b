"""The most likely path through a cycle that only advances, with pauses for other activities."""

from __future__ import annotations

import numba
import numpy as np

from swim_pose_ros.model.arrays import Floats, Ints

PAUSED = -1
_MAX_RATE_JUMP = 2


@numba.njit(cache=True, nogil=True)
def find_path(
    phase_scores: Floats,
    rate_scores: Floats,
    pause_scores: Floats,
    steps: Ints,
    rate_change_costs: Floats,
    switch_cost: float,
) -> tuple[Ints, Ints]:
    """Return the (T,) phase bins and rate indices that maximise the total score.

    `phase_scores` is (T, P), `rate_scores` (T, R) and `pause_scores` (T,). Arriving at rate r
    advances the phase by `steps[r]` bins, and costs `rate_change_costs[previous, r]`. Entering or
    leaving a pause costs `switch_cost`. Both outputs are PAUSED during one.
    """
    sample_count, bin_count = phase_scores.shape
    rate_count = len(steps)
    previous_rates = np.empty((sample_count, rate_count, bin_count), np.int8)
    previous_of_pause = np.empty(sample_count, np.int64)
    scores, updated = np.zeros((rate_count, bin_count)), np.empty((rate_count, bin_count))
    pause = 0.0
    for sample in range(sample_count):
        for rate in range(rate_count):
            for phase in range(bin_count):
                source = phase - steps[rate]
                best, parent = pause - switch_cost, PAUSED
                for other in range(
                    max(rate - _MAX_RATE_JUMP, 0), min(rate + _MAX_RATE_JUMP + 1, rate_count)
                ):
                    candidate = scores[other, source] - rate_change_costs[other, rate]
                    if candidate > best:
                        best, parent = candidate, other
                updated[rate, phase] = (
                    best + phase_scores[sample, phase] + rate_scores[sample, rate]
                )
                previous_rates[sample, rate, phase] = parent
        leader = scores.argmax()
        leaving = scores[leader // bin_count, leader % bin_count] - switch_cost
        previous_of_pause[sample] = leader if leaving > pause else PAUSED
        pause = max(pause, leaving) + pause_scores[sample]
        scores, updated = updated, scores

    phases, rates = np.full(sample_count, PAUSED), np.full(sample_count, PAUSED)
    state = scores.argmax() if scores.max() > pause else PAUSED
    for sample in range(sample_count - 1, -1, -1):
        if state == PAUSED:
            state = previous_of_pause[sample]
            continue
        rate, phase = state // bin_count, state % bin_count
        rates[sample], phases[sample] = rate, phase
        parent = previous_rates[sample, rate, phase]
        state = (
            PAUSED if parent == PAUSED else parent * bin_count + (phase - steps[rate]) % bin_count
        )
    return phases, rates


def load_viterbi() -> None:
    """Compile `find_path`, or load it from Numba's cache."""
    scores = np.zeros((1, 1))
    find_path(scores, scores, scores[0], np.zeros(1, int), scores, 0.0)
