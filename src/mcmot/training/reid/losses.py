"""SwinReID's metric losses. Both act on the vectors before the batch norm."""

import torch


def _distances(features: torch.Tensor) -> torch.Tensor:
    """(B, B) Euclidean distances. The floor keeps the gradient finite where two vectors are equal."""
    squares = features.square().sum(1)
    return (squares[:, None] + squares - 2 * features @ features.T).clamp(min=1e-12).sqrt()


def triplet_loss(features: torch.Tensor, margin: float) -> torch.Tensor:
    """The paper's: the rows are anchor, positive, negative, anchor, and so on."""
    anchor, positive, negative = features.unflatten(0, (-1, 3)).unbind(1)
    return torch.nn.functional.triplet_margin_loss(anchor, positive, negative, margin)


def hard_triplet_loss(features: torch.Tensor, identity: torch.Tensor, margin: float) -> torch.Tensor:
    """Each row is an anchor, with the batch's farthest view of its vehicle and nearest view of another."""
    distances, same = _distances(features), identity[:, None] == identity
    farthest, nearest = distances.masked_fill(~same, 0).amax(1), distances.masked_fill(same, torch.inf).amin(1)
    return (farthest - nearest + margin).relu().mean()


def center_loss(features: torch.Tensor, identity: torch.Tensor, centers: torch.Tensor) -> torch.Tensor:
    """Half the mean squared distance from each row to its vehicle's learned center."""
    return (features - centers[identity]).square().sum(1).mean() / 2
