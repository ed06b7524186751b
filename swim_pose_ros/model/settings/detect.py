"""How strokes are searched for and decoded."""

from typing import Annotated, Literal

from pydantic import Field

from swim_pose_ros.model.schema import Schema


class DetectSettings(Schema):
    """How strokes are searched for and decoded."""

    matcher: Literal["whitened", "thesis"] = Field(
        "whitened",
        description="How windows are compared with the templates: by edges, colour and motion "
        "against the clip's own background, or by the thesis's self-similarity descriptors.",
    )
    scales: tuple[Annotated[float, Field(ge=0.1, le=4)], ...] = Field(
        (1.6, 1.26, 1.0, 0.8, 0.63, 0.5),
        min_length=1,
        max_length=24,
        description="Zooms at which frames are searched: 0.8 finds swimmers a quarter larger than "
        "the largest template, 1.26 smaller ones than the smallest. With 1.0, every size between "
        "the templates' is searched.",
    )
    both_directions: bool = Field(
        True, description="Also find swimmers who face the other way from the first template."
    )
    search_rate_hz: float = Field(
        15.0,
        ge=5,
        le=1000,
        description="About how many frames are searched a second. Strokes are timed between them.",
    )
    sensitivity: float = Field(
        0.0,
        ge=-10,
        le=10,
        description="Log-odds added to every candidate stroke. Raise it to find fainter strokes, "
        "and lower it to drop doubtful ones.",
    )
    learn_templates: bool = Field(
        False,
        description="With no templates marked, search with templates cut from the clearest key "
        "poses that the tracker finds. Otherwise those are the strokes, which is quicker.",
    )
    best_count: int = Field(10, ge=0, le=1000, description="How many best hits are kept.")
    min_margin: float = Field(
        0.0,
        ge=0,
        le=1000,
        description="Log-likelihood per descriptor by which a hit must beat every distinct rival "
        "within a quarter of a cycle. It suits one swimmer at a time; 0 turns it off.",
    )
    standardise_scales: bool = Field(
        False,
        description="Compare scales after standardising each one's scores by their median and MAD.",
    )
    template_px: int = Field(
        50,
        ge=24,
        le=200,
        description="Size (root of the area) to which the thesis matcher resizes templates.",
    )
