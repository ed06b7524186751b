from itertools import pairwise, product

import numpy as np
import pytest

from swim_pose_ros.phase.viterbi import PAUSED, find_path

STEPS = np.array([1, 2])
BIN_COUNT, SAMPLE_COUNT, SWITCH_COST = 4, 5, 0.7
PAUSE = (PAUSED, PAUSED)


def score_path(path, phase_scores, rate_scores, pause_scores, change_costs):
    total = sum(
        pause_scores[t] if phase == PAUSED else phase_scores[t, phase] + rate_scores[t, rate]
        for t, (phase, rate) in enumerate(path)
    )
    for before, after in pairwise(path):
        if PAUSE in (before, after):
            total -= SWITCH_COST * (before != after)
        elif (before[0] + STEPS[after[1]]) % BIN_COUNT == after[0]:
            total -= change_costs[before[1], after[1]]
        else:
            return -np.inf
    return total


@pytest.mark.parametrize("seed", range(4))
def test_the_path_equals_an_exhaustive_search(seed):
    random = np.random.default_rng(seed)
    scores = [random.normal(size=(SAMPLE_COUNT, *shape)) for shape in ((BIN_COUNT,), (2,), ())]
    scores[2] += 1
    change_costs = 0.5 * (1 - np.eye(2))
    states = [PAUSE, *product(range(BIN_COUNT), range(2))]
    expected = max(
        product(states, repeat=SAMPLE_COUNT),
        key=lambda path: score_path(path, *scores, change_costs),
    )
    phases, rates = find_path(*scores, STEPS, change_costs, SWITCH_COST)
    assert tuple(zip(phases.tolist(), rates.tolist(), strict=True)) == expected
