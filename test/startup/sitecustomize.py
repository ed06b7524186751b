"""Applies the deprecation filters of pytest.ini to subprocesses, through conftest's PYTHONPATH.

PYTHONWARNINGS cannot do this: it matches a module name exactly, not as a pattern.
"""

import warnings

# A node runs as __main__.
for category in (DeprecationWarning, PendingDeprecationWarning, FutureWarning):
    warnings.filterwarnings("error", category=category, module=r"(swim_pose_ros|__main__)\b")
