"""A scene's clip together with its ground truth, and marks derived from that truth."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from swim_pose_ros.model.arrays import Floats, Ints
from swim_pose_ros.model.calibration import CalibrationMarks, KnownPoint
from swim_pose_ros.model.clip import Clip
from swim_pose_ros.model.geometry import Box
from swim_pose_ros.model.hits import Hit
from swim_pose_ros.model.marks import Keyframe, Marks, Point, Swimmer, Template
from swim_pose_ros.model.skeleton import JOINT_NAMES, Joint
from swim_pose_ros.model.tracks import Poses, PoseTrack
from swim_pose_ros.simulation.animation import Animation
from swim_pose_ros.simulation.clip import SimulatedClip
from swim_pose_ros.simulation.scene import Scene
from swim_pose_ros.simulation.truth import compute_truth, project_to_pixels


@dataclass(frozen=True, eq=False)
class Swim:
    """Swimmer ids are "0", "1" and so on, from the nearest lane."""

    scene: Scene
    clip: Clip
    tracks: tuple[PoseTrack, ...]
    """Every joint of every frame, hidden or not. 3D joints are metres in the camera's axes."""
    joints_m: tuple[Floats, ...]
    """Per swimmer, (T, J, 3): x right from a fixed view's centre, y from the lane's, and z up."""
    activities: tuple[Ints, ...]
    """Per swimmer, the (T,) `Activity`."""
    strokes: tuple[Hit, ...]
    """Every key pose that is in view, in time order; each arm's in freestyle and backstroke."""

    @property
    def poses(self) -> Poses:
        """The truth as a pose stage returns it: 2D joints and depth hints, without 3D joints."""
        tracks = (replace(track, points_3d=track.points_3d * np.nan) for track in self.tracks)
        return Poses(tuple(tracks), self.scene.stroke, self.strokes)

    def marks(
        self,
        templates: int = 3,
        keyframe_every: int = 0,
        calibrated: bool = False,
        heights: bool = False,
    ) -> Marks:
        """Return exact marks on the first swimmer. Templates include the raised or near arm."""
        strokes = [hit for hit in self.strokes if hit.swimmer == "0"][:templates]
        last = self.clip.frame_count - 1
        frames = sorted({*range(0, last, keyframe_every), last}) if keyframe_every else []
        athletes = enumerate(self.scene.athletes if heights else ())
        return Marks(
            stroke=self.scene.stroke,
            templates=tuple(map(self._create_template, strokes)),
            keyframes=tuple(map(self.keyframe, frames)),
            swimmers={str(index): Swimmer(height_m=each.height_m) for index, each in athletes},
            calibration=self._create_calibration() if calibrated else None,
        )

    def keyframe(
        self, frame: int, joints: tuple[str, ...] = JOINT_NAMES, swimmer: int = 0
    ) -> Keyframe:
        points = self._get_points(frame, joints, swimmer)
        return Keyframe(frame=frame, joints=points, swimmer=str(swimmer))

    def _get_points(self, frame: int, joints: tuple[str, ...], swimmer: int) -> dict[str, Point]:
        points = self.tracks[swimmer].points_px[frame].tolist()
        return {name: tuple(points[JOINT_NAMES.index(name)]) for name in joints}

    def _create_template(self, hit: Hit) -> Template:
        left, right = self.joints_m[0][hit.frame, [Joint.LEFT_ELBOW, Joint.RIGHT_ELBOW]]
        is_left = left[1] < right[1] if hit.arm == "both" else left[2] > right[2]
        side = "left" if is_left else "right"
        names = ("neck", f"{side}_shoulder", f"{side}_elbow", f"{side}_wrist")
        box = Box(*map(round, hit.box))
        return Template(frame=hit.frame, box=box, joints=self._get_points(hit.frame, names, 0))

    def _create_calibration(self) -> CalibrationMarks:
        """Six points of the first lane's vertical plane, as a fixed camera sees them.

        They lie on the camera's side of the surface, so that refraction displaces none.
        """
        reach_m = self.scene.view_m / 3
        heights_m = (-1, 0) if self.scene.underwater else (0, 1)
        pool_m = np.array([(x, 0, z) for x in (-reach_m, 0, reach_m) for z in heights_m])
        animation = Animation(replace(self.scene, following=False))
        world_m = pool_m + animation.framing.get_lane_origin(0)
        (pixels,) = project_to_pixels(animation, np.zeros(1), world_m[None])
        return CalibrationMarks(
            points=tuple(
                KnownPoint(pixel=(u, v), pool_m=(x, z))
                for (u, v), (x, _, z) in zip(pixels.tolist(), pool_m.tolist(), strict=True)
            )
        )


def simulate(scene: Scene) -> Swim:
    """Return the truth of `scene`, and a clip that renders no frame until it is read."""
    animation = Animation(scene)
    truths = [compute_truth(animation, index) for index in range(len(scene.athletes))]
    strokes = (hit for truth in truths for hit in truth.strokes)
    return Swim(
        scene,
        SimulatedClip(scene),
        tuple(truth.track for truth in truths),
        tuple(truth.joints_m for truth in truths),
        tuple(truth.activities for truth in truths),
        tuple(sorted(strokes, key=lambda hit: hit.time_s)),
    )
