"""Loss functions."""

from __future__ import annotations

from typing import Any

import numpy as np

from .activations import log_sigmoid, log_softmax, sigmoid
from .arguments import Reference, is_whole, only_if, prefixed


def _reduced(loss: Any, reduction: str, weight: Any = None) -> Any:
    loss = loss if weight is None else loss * weight
    only_if(loss.size)
    return {"none": loss, "sum": loss.sum(), "mean": loss.mean()}[reduction]


def _picked(scores: Any, label: Any, weight: Any, ignore_index: int, reduction: str, axis: int) -> Any:
    """The negated score of each label. The mean is weighted, and leaves out the ignored labels."""
    only_if(is_whole(label) and scores.size and label.size * scores.shape[axis] == scores.size)
    counted = label != ignore_index
    classes = np.where(counted, label, 0)
    indices = classes if label.ndim == scores.ndim else np.expand_dims(classes, axis)
    weights = counted * (1.0 if weight is None else weight[classes])
    only_if(weights.sum() > 0)
    loss = -np.take_along_axis(scores, indices, axis).reshape(label.shape) * weights
    return loss.sum() / weights.sum() if reduction == "mean" else _reduced(loss, reduction)


def _cross_entropy(
    input: Any,
    label: Any,
    weight: Any = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    soft_label: bool = False,
    axis: int = -1,
    use_softmax: bool = True,
    label_smoothing: float = 0.0,
) -> Any:
    only_if(not label_smoothing)
    scores = log_softmax(input, axis) if use_softmax else np.log(input)
    if soft_label:
        only_if(weight is None)
        return _reduced(-np.sum(label * scores, axis, keepdims=True), reduction)
    return _picked(scores, label, weight, ignore_index, reduction, axis)


def _with_logits(
    logit: Any, label: Any, weight: Any = None, reduction: str = "mean", pos_weight: Any = None
) -> Any:
    positive = label if pos_weight is None else label * pos_weight
    return _reduced(-positive * log_sigmoid(logit) - (1 - label) * log_sigmoid(-logit), reduction, weight)


def _focal(
    logit: Any,
    label: Any,
    normalizer: Any = None,
    alpha: float = 0.25,
    gamma: float = 2.0,
    reduction: str = "sum",
) -> Any:
    right = sigmoid(logit) * label + sigmoid(-logit) * (1 - label)
    weight = (alpha * label + (1 - alpha) * (1 - label)) * (1 - right) ** gamma
    return _with_logits(logit, label, weight if normalizer is None else weight / normalizer, reduction)


def _kl_div(input: Any, label: Any, reduction: str = "mean", log_target: bool = False) -> Any:
    loss = np.exp(label) * (label - input) if log_target else label * (np.log(label) - input)
    return _reduced(loss, "sum") / len(input) if reduction == "batchmean" else _reduced(loss, reduction)


def _smooth_l1(input: Any, label: Any, reduction: str = "mean", delta: float = 1.0) -> Any:
    gap = np.abs(input - label)
    return _reduced(np.where(gap < delta, gap**2 / 2, delta * (gap - delta / 2)), reduction)


def _gaussian_nll(
    input: Any, label: Any, variance: Any, full: bool = False, epsilon: float = 1e-6, reduction: str = "mean"
) -> Any:
    spread = np.maximum(variance if variance.ndim == input.ndim else variance[..., None], epsilon)
    loss = (np.log(spread) + (input - label) ** 2 / spread) / 2
    return _reduced(loss + (np.log(2 * np.pi) / 2 if full else 0), reduction)


def _multi_margin(
    input: Any, label: Any, p: int = 1, margin: float = 1.0, weight: Any = None, reduction: str = "mean"
) -> Any:
    only_if(
        weight is None or p == 1
    )  # the documentation has the weight inside the power, and PyTorch outside
    is_label = np.arange(input.shape[1]) == label[:, None]
    gaps = np.maximum(margin - input[is_label][:, None] + input, 0) ** p
    return _reduced(np.where(is_label, 0, gaps).mean(1), reduction, None if weight is None else weight[label])


_FUNCTIONAL: dict[str, Reference] = {
    "cross_entropy": _cross_entropy,
    "nll_loss": lambda input, label, weight=None, ignore_index=-100, reduction="mean": _picked(
        input, label, weight, ignore_index, reduction, 1
    ),
    "binary_cross_entropy": lambda input, label, weight=None, reduction="mean": _reduced(
        -label * np.log(input) - (1 - label) * np.log1p(-input), reduction, weight
    ),
    "binary_cross_entropy_with_logits": _with_logits,
    "sigmoid_focal_loss": _focal,
    "log_loss": lambda input, label, epsilon=1e-4: (
        -label * np.log(input + epsilon) - (1 - label) * np.log(1 - input + epsilon)
    ),
    "kl_div": _kl_div,
    "l1_loss": lambda input, label, reduction="mean": _reduced(np.abs(input - label), reduction),
    "mse_loss": lambda input, label, reduction="mean": _reduced((input - label) ** 2, reduction),
    "square_error_cost": lambda input, label: (input - label) ** 2,
    "smooth_l1_loss": _smooth_l1,
    "multi_margin_loss": _multi_margin,
    "gaussian_nll_loss": _gaussian_nll,
    "soft_margin_loss": lambda input, label, reduction="mean": _reduced(
        -log_sigmoid(label * input), reduction
    ),
    "margin_ranking_loss": lambda input, other, label, margin=0.0, reduction="mean": _reduced(
        np.maximum(margin - label * (input - other), 0), reduction
    ),
}
REFERENCES = prefixed("nn.functional", _FUNCTIONAL)
