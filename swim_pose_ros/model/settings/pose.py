"""How joints are estimated."""

from typing import Literal

from pydantic import Field

from swim_pose_ros.model.schema import Schema


class PoseSettings(Schema):
    """How joints are estimated."""

    method: Literal["network", "graph", "mean_cycle"] = Field(
        "network",
        description="Where joints come from: the pose network with every other source, the "
        "keyframe graph without a network, or the thesis's mean cycle placed on each hit.",
    )
    depth: Literal["temporal", "thesis"] = Field(
        "temporal",
        description="How each bone's depth is chosen: over time from all the evidence, or frame by "
        "frame from the thesis's rules for a side view of a swimmer.",
    )
    heading: Literal["auto", "left", "right"] = Field(
        "auto",
        description="The way that the first template's swimmer heads, to which the mean cycle is "
        "flipped. By default it is read from the hits' travel or their pictures.",
    )
    cycle_key_frames: tuple[int, ...] = Field(
        (-1,),
        description="The key pose's frame in each of the marks' `cycles`. With -1 or no entry, the "
        "frame whose arm is most like the templates' is taken.",
    )
    refine_arms: bool = Field(
        False, description="Move the mean cycle's key arm onto the edges in each hit's box."
    )

    @property
    def uses_network(self) -> bool:
        return self.method == "network"
