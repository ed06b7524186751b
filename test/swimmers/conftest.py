"""Planted swimmers, and networks that report them exactly, so that only the tracker is tested."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from swim_pose_ros.inference.layout import CLASS_COUNT, CROP_STATURES
from swim_pose_ros.inference.swimmer_networks import Observation
from swim_pose_ros.model.geometry import Box
from swim_pose_ros.model.skeleton import JOINT_COUNT, Joint
from swim_pose_ros.swimmers.linking import link_tracklets
from swim_pose_ros.swimmers.sampling import Sampling
from swim_pose_ros.swimmers.track import Track
from swim_pose_ros.swimmers.tracker import Tracker

SAMPLING = Sampling(first=0, stride=1, rate_hz=10, scale=1, size=(1280, 720))


def create_observation(x, y, heading=1, stature_px=100.0, score=0.99, underwater=0.0):
    """(x, y) is the pelvis."""
    joints = np.tile([float(x), y], (JOINT_COUNT, 1))
    joints[[Joint.HEAD, Joint.NECK], 0] += heading * stature_px * np.array([0.4, 0.29])
    return Observation(
        *joints[[Joint.HEAD, Joint.PELVIS]],
        stature_px,
        score,
        np.full(CLASS_COUNT, 1 / CLASS_COUNT),
        joints,
        underwater,
        np.zeros((2, 2), np.uint8),
    )


class OracleNetworks:
    """Reads the sample's index from the image's first pixel."""

    def __init__(self, get_bodies, first_detection):
        self._get_bodies, self._first_detection = get_bodies, first_detection

    def detect(self, frames, region):
        sample = int(frames.colour[0, 0, 0])
        return self._get_bodies(sample) if sample >= self._first_detection else []

    def observe(self, frames, anchor_px, stature_px):
        def measure_distance(body):
            return np.linalg.norm(body.anchor_px - anchor_px) / (CROP_STATURES * stature_px)

        bodies = self._get_bodies(int(frames.colour[0, 0, 0]))
        nearby = [body for body in bodies if measure_distance(body) < 0.25]
        return min(nearby, key=measure_distance, default=create_observation(*anchor_px, score=0.01))


@pytest.fixture
def plant():
    return create_observation


@pytest.fixture
def run_tracker():
    """Return the linked tracks, given each sample's visible bodies."""

    def run(get_bodies, sample_count, cut_at=None, first_detection=0, seeds=()):
        tracker = Tracker(
            OracleNetworks(get_bodies, first_detection), SAMPLING, Box(0, 0, 1280, 720)
        )
        for sample, body in seeds:
            tracker.add_seed(sample, body)
        shots = np.random.default_rng(0).integers(256, size=(2, 16, 24, 3), dtype=np.uint8)
        with ThreadPoolExecutor(2) as workers:
            for sample in range(sample_count):
                image = shots[int(cut_at is not None and sample >= cut_at)].copy()
                image[0, 0, 0] = sample
                tracker.process_sample(sample, image, workers)
            tracker.finalize(workers)
        groups = link_tracklets(tracker.tracklets, SAMPLING.rate_hz)
        return [Track.from_tracklets(group, SAMPLING.rate_hz) for group in groups]

    return run
