"""The decoder on class probabilities with a planted activity and phase."""

from itertools import groupby

import numpy as np
import pytest

from swim_pose_ros.inference.layout import CLASS_COUNT, PHASE_BINS, STROKE_CLASS_COUNT
from swim_pose_ros.model.activity import STROKES, Activity
from swim_pose_ros.phase.decoder import Segment, decode_track
from swim_pose_ros.phase.events import find_events
from swim_pose_ros.phase.similarity import compute_self_similarity

RATE_HZ = 10
START_PHASE = 0.3


def plant_classes(activity, duration_s, period_s=1.6, seed=0, outlier_fraction=0.15):
    """Each sample peaks near the true class, but for outliers that peak anywhere."""
    random = np.random.default_rng(seed)
    phases = START_PHASE + np.arange(round(duration_s * RATE_HZ)) / RATE_HZ / period_s
    classes = np.full((len(phases), CLASS_COUNT), 0.1 / CLASS_COUNT)
    for row, phase in zip(classes, phases, strict=True):
        if random.random() < outlier_fraction:
            row[random.integers(CLASS_COUNT)] += 0.9
        elif activity < len(STROKES):
            offsets = np.arange(PHASE_BINS) / PHASE_BINS - phase - random.normal(0, 0.03)
            weights = np.exp(10 * np.cos(2 * np.pi * offsets))
            row[activity * PHASE_BINS :][:PHASE_BINS] += 0.9 * weights / weights.sum()
        else:
            row[STROKE_CLASS_COUNT + activity - len(STROKES)] += 0.9
    return classes


def decode(classes, marked_stroke=None, arm_scores=None):
    thumbnails = np.where(np.isnan(classes[:, :1]), np.nan, np.zeros((len(classes), 4)))
    if arm_scores is None:
        arm_scores = np.zeros((len(classes), len(STROKES), 49))
    return decode_track(classes, thumbnails, arm_scores, RATE_HZ, marked_stroke)


def get_event_times_s(decoding):
    events = [event for segment in decoding.segments for event in find_events(segment)]
    return np.array([event.position for event in events]) / RATE_HZ


def compute_expected_times_s(activity, duration_s, period_s):
    step = 0.5 if activity <= Activity.BACKSTROKE else 1
    times_s = (np.arange(step, 1000, step) - START_PHASE) * period_s
    return times_s[times_s < duration_s - 1 / RATE_HZ]


@pytest.mark.parametrize("activity", list(Activity)[: len(STROKES)])
@pytest.mark.parametrize("period_s", [0.9, 1.6, 2.7, 9.0])
def test_strokes_are_named_and_timed_at_any_rate(activity, period_s):
    duration_s = 5.4 * period_s
    decoding = decode(plant_classes(activity, duration_s, period_s))
    (segment,) = decoding.segments
    assert (segment.model, segment.is_named) == (STROKES[activity], True)
    expected_s = compute_expected_times_s(activity, duration_s, period_s)
    assert get_event_times_s(decoding) == pytest.approx(expected_s, abs=0.05 * period_s)


def test_the_arms_alternate_starting_from_the_planted_side():
    (segment,) = decode(plant_classes(Activity.FREESTYLE, 4)).segments
    assert [event.sides for event in find_events(segment)] == [(1,), (0,), (1,), (0,), (1,)]


@pytest.mark.parametrize("activity", list(Activity)[len(STROKES) :])
def test_other_activities_have_no_strokes(activity):
    decoding = decode(plant_classes(activity, 8))
    assert not len(get_event_times_s(decoding))
    assert np.mean(decoding.activity == activity) > 0.95


def test_each_length_of_a_medley_has_its_own_stroke():
    order = [Activity.BUTTERFLY, Activity.BACKSTROKE, Activity.BREASTSTROKE, Activity.FREESTYLE]
    parts = [
        plant_classes(part, duration_s, seed=index)
        for index, stroke in enumerate(order)
        for part, duration_s in ((Activity.GLIDE, 2), (stroke, 9), (Activity.TURN, 1))
    ]
    decoding = decode(np.vstack(parts))
    assert [segment.model for segment in decoding.segments] == [STROKES[each] for each in order]
    starts = [segment.first for segment in decoding.segments]
    assert starts == pytest.approx([20, 140, 260, 380], abs=3)


def test_two_strokes_with_equal_evidence_are_timed_but_not_named():
    classes = sum(plant_classes(each, 8) for each in (Activity.FREESTYLE, Activity.BACKSTROKE)) / 2
    decoding = decode(classes)
    assert [segment.is_named for segment in decoding.segments] == [False]
    assert len(get_event_times_s(decoding)) == 10
    assert decode(classes, "backstroke").segments[0].is_named


def test_the_period_is_unknown_if_one_arm_s_stroke_may_be_a_whole_cycle():
    freestyle = plant_classes(Activity.FREESTYLE, 8, period_s=2.2, outlier_fraction=0)
    butterfly = plant_classes(Activity.BUTTERFLY, 8, period_s=1.1, outlier_fraction=0)
    mixtures = (
        weight * freestyle + (1 - weight) * butterfly for weight in np.arange(0.4, 0.8, 0.02)
    )
    segments = (decode(classes).segments[0] for classes in mixtures)
    outcomes = (each.model if each.is_period_known else None for each in segments)
    assert [outcome for outcome, _ in groupby(outcomes)] == ["butterfly", None, "freestyle"]


@pytest.mark.parametrize(("end_score", "expected_count"), [(0.2, 6), (1.5, 8)])
def test_premature_events_at_the_end_count_only_if_they_are_clear(end_score, expected_count):
    phases = 0.45 + np.concatenate([np.arange(60) / 10, 6 + np.arange(10) / 5])
    scores = np.where(phases < 6.5, 1.5, end_score)
    assert len(find_events(Segment(0, "butterfly", True, phases, scores))) == expected_count


def test_the_phase_runs_on_through_a_short_occlusion():
    classes = plant_classes(Activity.FREESTYLE, 10)
    classes[45:53] = np.nan
    expected_s = compute_expected_times_s(Activity.FREESTYLE, 10, 1.6)
    assert get_event_times_s(decode(classes)) == pytest.approx(expected_s, abs=0.1)


def test_no_strokes_are_invented_during_a_long_occlusion():
    classes = plant_classes(Activity.FREESTYLE, 15)
    classes[50:100] = np.nan
    times_s = get_event_times_s(decode(classes))
    assert (np.sum(times_s < 5), np.sum((times_s > 5.5) & (times_s < 9.5))) == (6, 0)


def test_the_arms_time_the_strokes_where_the_classes_cannot():
    classes = np.full((80, CLASS_COUNT), 1 / CLASS_COUNT)
    assert not len(get_event_times_s(decode(classes)))
    arm_scores = np.zeros((80, len(STROKES), 49))
    offsets = np.arange(48) / 48 - (START_PHASE + np.arange(80) / RATE_HZ / 1.6)[:, None]
    arm_scores[:, Activity.BUTTERFLY, :48] = np.exp(8 * np.cos(2 * np.pi * offsets) - 8)
    decoding = decode(classes, arm_scores=arm_scores)
    assert decoding.segments[0].model == "butterfly"
    expected_s = compute_expected_times_s(Activity.BUTTERFLY, 8, 1.6)
    assert get_event_times_s(decoding) == pytest.approx(expected_s, abs=0.06)


def test_self_similarity_peaks_at_the_planted_period():
    random = np.random.default_rng(0)
    cycle, background = random.normal(size=(17, 50)), 20 * random.normal(size=50)
    thumbnails = background + np.tile(cycle, (6, 1)) + random.normal(size=(102, 50))
    thumbnails[::7] = np.nan
    lags = np.arange(5.0, 30)
    similarity = compute_self_similarity(thumbnails, lags, RATE_HZ)
    assert set(lags[similarity.argmax(axis=1)]) == {17}
