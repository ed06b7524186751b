"""The inputs and outputs of the swimmer networks, which training and inference share.

Both networks take five channels in [0, 255]: the RGB image, then the grey images CONTEXT_S before
and after it. A swimmer's size is their stature: their standing height at their distance.
"""

from swim_pose_ros.model.activity import STROKES, Activity
from swim_pose_ros.model.skeleton import JOINT_COUNT

CONTEXT_S = 0.1
PADDING_VALUE = 128
"""Fills a crop beyond the image."""
ANCHOR_HEAD_WEIGHT = 0.35
"""A swimmer's anchor lies this far from the pelvis towards the head."""

DETECTOR_STRIDE_PX = 8
DETECTOR_STATURE_PX = 80.0
DETECTOR_CHANNELS = 6
"""Anchor logit; head and pelvis offsets in statures; log(stature / DETECTOR_STATURE_PX)."""

CROP_PX = 96
CROP_STATURES = 1.45
"""The side of a crop, which is centred on the anchor."""
HEAT_MAP_STRIDE_PX = 4
PHASE_BINS = 24
STROKE_CLASS_COUNT = len(STROKES) * PHASE_BINS
CLASS_COUNT = STROKE_CLASS_COUNT + len(Activity) - len(STROKES)
"""Each stroke at each phase, then the other activities."""

# Slices of the crop network's output vector.
CLASSES = slice(0, CLASS_COUNT)
PRESENCE = CLASS_COUNT
LOG_SCALE = PRESENCE + 1
"""Log of the stature over the one that the crop was cut for."""
IS_UNDERWATER = LOG_SCALE + 1
TRAVEL = slice(IS_UNDERWATER + 1, IS_UNDERWATER + 4)
"""The swimmer's heading, as a unit vector in camera axes."""
UP = slice(TRAVEL.stop, TRAVEL.stop + 3)
DEPTHS = slice(UP.stop, UP.stop + JOINT_COUNT)
"""Each joint's distance behind the pelvis, in statures."""
VECTOR_SIZE = DEPTHS.stop
