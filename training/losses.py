"""Targets and losses of both networks."""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional

from swim_pose_ros.inference import layout
from swim_pose_ros.model.activity import STROKES, Activity
from swim_pose_ros.model.skeleton import Joint
from training.rendering import Batch

MIN_VISIBILITY = 0.004
"""In square statures; a whole body seen from the side covers about 0.12."""
_PHASE_CONCENTRATION = 22.0
_LEGIBLE_FRACTION = 0.75
_PRESENT, _ABSENT = (0.22, 0.6), (0.33, 0.9)
"""A swimmer is present within the first (offset, log scale error), and absent beyond the second."""


def get_anchors(batch: Batch) -> Tensor:
    head, pelvis = batch["joints"][:, :, Joint.HEAD, :2], batch["joints"][:, :, Joint.PELVIS, :2]
    return torch.lerp(pelvis, head, layout.ANCHOR_HEAD_WEIGHT)


def select_subjects(batch: Batch) -> tuple[Batch, Tensor, Tensor]:
    """Return the labels of the swimmer nearest each crop's centre, and (N,) present and absent."""
    log_scale = (batch["stature"] * layout.CROP_STATURES).clamp(min=1e-3).log()
    is_candidate = (batch["body_number"] > 0) & (log_scale.abs() < _ABSENT[1])
    offset, index = torch.where(is_candidate, get_anchors(batch).norm(dim=-1), 9).min(dim=1)
    rows = torch.arange(len(index), device=index.device)
    labels = {name: value[rows, index] for name, value in batch.items() if name != "images"}
    labels["log_scale"] = log_scale[rows, index]
    is_present = (offset < _PRESENT[0]) & (labels["log_scale"].abs() < _PRESENT[1])
    is_present &= (labels["visibility"] > MIN_VISIBILITY) & (labels["is_ignored"] == 0)
    return labels, is_present, offset > _ABSENT[0]


def compute_crop_losses(outputs: tuple[Tensor, ...], batch: Batch) -> dict[str, Tensor]:
    maps, vector = outputs[0].float(), outputs[1].float().flatten(1)
    labels, is_present, is_absent = select_subjects(batch)
    present = is_present.float()

    def average(losses: Tensor) -> Tensor:
        return (losses * present).sum() / present.sum().clamp(min=1)

    side = maps.shape[-1]
    cells = torch.arange(side, device=maps.device) + 0.5
    points = (labels["joints"][..., :2].clamp(-0.5, 0.5) + 0.5) * side
    columns, rows = (-0.5 * ((cells - points[..., None]) / 0.8) ** 2).softmax(-1).unbind(2)
    log_maps = maps.flatten(2).log_softmax(-1).view_as(maps)
    joints = -((log_maps * columns[:, :, None]).sum(-1) * rows).sum(-1)

    bins = torch.arange(layout.PHASE_BINS, device=maps.device) / layout.PHASE_BINS
    phases = (
        _PHASE_CONCENTRATION * torch.cos(2 * math.pi * (bins - labels["phase"][:, None]))
    ).softmax(1)
    activities = functional.one_hot(labels["activity"].long(), len(Activity)).float()
    strokes = activities[:, : len(STROKES), None] * phases[:, None]
    classes = torch.cat([strokes.flatten(1), activities[:, len(STROKES) :]], dim=1)

    # A swimmer who cannot be made out would teach the network that any water holds one.
    errors = joints.detach().mean(1)
    limit = torch.where(is_present, errors, torch.nan).nanquantile(_LEGIBLE_FRACTION)
    weight = present * torch.sigmoid((limit.nan_to_num() - errors) / 0.15) + 1.5 * is_absent
    presence = functional.binary_cross_entropy_with_logits(
        vector[:, layout.PRESENCE], present, weight=weight
    )
    view = functional.binary_cross_entropy_with_logits(
        vector[:, layout.IS_UNDERWATER], labels["is_underwater"], reduction="none"
    )
    view = view + (vector[:, layout.TRAVEL] - labels["travel"]).abs().sum(1)
    view = view + (vector[:, layout.UP] - labels["up"]).abs().sum(1)
    return {
        "joints": average(joints.mean(1) + 0.25 * joints[:, [Joint.HEAD, Joint.PELVIS]].mean(1)),
        "classes": 0.7
        * average(functional.cross_entropy(vector[:, layout.CLASSES], classes, reduction="none")),
        "presence": 1.5 * presence,
        "scale": 3 * average((vector[:, layout.LOG_SCALE] - labels["log_scale"]).abs()),
        "view": 0.25 * average(view),
        "depth": 4 * average((vector[:, layout.DEPTHS] - labels["joints"][..., 2]).abs().mean(1)),
    }


def compute_detector_losses(outputs: tuple[Tensor, ...], batch: Batch) -> dict[str, Tensor]:
    """CenterNet's focal loss on the anchors, and L1 on the geometry around them."""
    output = outputs[0].float()
    side = output.shape[-1]
    cells = (torch.arange(side, device=output.device) + 0.5) / side - 0.5
    anchors, stature = get_anchors(batch), batch["stature"].clamp(min=1e-3)
    stature_px = stature * side * layout.DETECTOR_STRIDE_PX
    is_rendered = batch["body_number"] > 0
    is_valid = is_rendered & (batch["visibility"] > MIN_VISIBILITY) & (batch["is_ignored"] == 0)
    is_valid &= (anchors.abs() < 0.5).all(-1) & (stature_px > 18) & (stature_px < 340)

    def draw_gaussians(sigma: Tensor) -> Tensor:
        offsets = (cells - anchors.clamp(-2, 2)[..., None]) / sigma[..., None, None]
        columns, rows = (-0.5 * offsets**2).exp().unbind(2)
        return rows[..., :, None] * columns[..., None, :]

    sigma = (0.06 * stature).clamp(min=0.6 / side)
    gaussians = draw_gaussians(sigma)
    gaussians = gaussians / gaussians.amax((2, 3), keepdim=True).clamp(min=1e-6)
    heat, owner = (gaussians * is_valid[..., None, None]).max(dim=1)
    ignored = (draw_gaussians(2 * sigma) * (is_rendered & ~is_valid)[..., None, None]).amax(1)
    logits = output[:, 0]
    hit = -functional.logsigmoid(logits) * (1 - logits.sigmoid()) ** 2
    miss = -functional.logsigmoid(-logits) * logits.sigmoid() ** 2 * (1 - heat) ** 4
    focal = torch.where(heat > 0.999, hit, miss * (1 - ignored) ** 2)

    ends = batch["joints"][:, :, [Joint.HEAD, Joint.PELVIS], :2].flatten(2)
    values = torch.cat([ends, torch.stack([stature, sigma, stature_px], dim=-1)], dim=-1)
    owned = values.gather(1, owner.flatten(1)[..., None].expand(-1, -1, 7)).view(-1, side, side, 7)
    grid = torch.stack(torch.meshgrid(cells, cells, indexing="xy") * 2, dim=-1)
    expected = torch.cat(
        [
            (owned[..., :4] - grid) / owned[..., 4:5],
            (owned[..., 6:] / layout.DETECTOR_STATURE_PX).log(),
        ],
        dim=-1,
    )
    errors = (output[:, 1:].permute(0, 2, 3, 1) - expected.clamp(-5, 5)).abs()
    weight = heat * (heat > 0.25) / owned[..., 5] ** 2
    return {
        "anchors": focal.sum() / is_valid.sum().clamp(min=1),
        "geometry": 1.5 * (errors.sum(-1) * weight).sum() / weight.sum().clamp(min=1),
    }
