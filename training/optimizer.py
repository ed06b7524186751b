"""Muon (Jordan et al., 2024) for dense convolutions. PyTorch's own accepts only 2D weights."""

from __future__ import annotations

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_UPDATE_RMS = 0.2
"""That of AdamW, so that one learning rate serves both."""
_WEIGHT_DECAY = 0.04
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_MIN_CHANNELS = 24


def create_optimizers(model: nn.Module) -> list[torch.optim.Optimizer]:
    """Return Muon for the dense hidden layers, and AdamW for the other parameters."""
    dense, kernels, vectors = [], [], []
    for name, parameter in model.named_parameters():
        if parameter.ndim == 1:
            vectors.append(parameter)
        elif min(parameter.shape[:2]) < _MIN_CHANNELS or "head" in name:
            kernels.append(parameter)
        else:
            dense.append(parameter)
    groups = [{"params": kernels}, {"params": vectors, "weight_decay": 0.0}]
    adam = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=_WEIGHT_DECAY, fused=True)
    return [adam, Muon(dense, {"lr": 0.0})]


class Muon(torch.optim.Optimizer):
    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            if weight.grad is None:
                continue
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 1 - _MOMENTUM)
            update = _orthogonalize(weight.grad.lerp(momentum, _MOMENTUM).flatten(1))
            step_size = group["lr"] * _UPDATE_RMS * max(update.shape) ** 0.5
            weight.mul_(1 - group["lr"] * _WEIGHT_DECAY)
            weight.sub_(update.reshape(weight.shape), alpha=step_size)


def _orthogonalize(matrix: Tensor) -> Tensor:
    """Return `matrix` with its singular values moved close to 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalize(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
    return matrix
