"""Gradient-boosted trees: their stored form, and a kernel that evaluates them many rows at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mcmot.tracking.learned.features.names import Names
from mcmot.tracking.learned.kernels import kernel

_BLOCK = 256


@dataclass(frozen=True, eq=False)
class Forest:
    """T trees. Leaves are numbered from the left, and a tree's splits are listed parents first.

    A row starts at leaf 0. Each split sends the rows that stand at its `first` leaf and exceed its threshold
    to its `middle` leaf, the first one on its right. That needs no branch, so it runs on vector instructions.
    """

    names: Names  # of the features, which `feature` counts along
    starts: np.ndarray  # (T + 1,) tree t has splits starts[t]:starts[t + 1], and leaves from starts[t] + t
    feature: np.ndarray  # (S,) int32
    threshold: np.ndarray  # (S,) float32
    first: np.ndarray  # (S,) int32
    middle: np.ndarray  # (S,) int32
    value: np.ndarray  # (S + T,) float32

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """The sum of the trees for each row of (N, F) float32 features."""
        assert features.shape[1] == len(self.names), "Each column needs a name."
        return _evaluate(features, self.starts, self.feature, self.threshold, self.first, self.middle, self.value)

    def __add__(self, more: Self) -> Self:
        """The trees of both, which read the same features."""
        assert self.names == more.names
        fields = ("feature", "threshold", "first", "middle", "value")
        joined = (np.append(getattr(self, name), getattr(more, name)) for name in fields)
        return type(self)(self.names, np.append(self.starts, self.starts[-1] + more.starts[1:]), *joined)

    def reading(self, offered: Names) -> Self:
        """The same trees for rows of the `offered` features. Raises ValueError unless those hold its own, in order."""
        if unknown := [name for name in self.names if name not in offered]:
            raise ValueError(f"it reads the unknown feature `{unknown[0]}`")
        columns = np.array([offered.index(name) for name in self.names], np.int32)
        if (np.diff(columns) <= 0).any():
            raise ValueError(f"it has the feature `{self.names[np.argmin(np.diff(columns))]}` out of order")
        return replace(self, names=offered, feature=columns[self.feature])

    @classmethod
    def from_lists(cls, lists: Mapping[str, Any]) -> Self:
        """From the fields as plain lists. Raises ValueError unless every index is in range."""
        whole = {name: np.array(lists[name], np.int32).ravel() for name in ("starts", "feature", "first", "middle")}
        real = {name: np.array(lists[name], np.float32).ravel() for name in ("threshold", "value")}
        forest = cls(tuple(lists["names"]), **whole, **real)
        splits = np.diff(forest.starts)
        lengths = {len(forest.feature), len(forest.threshold), len(forest.first), len(forest.middle)}
        if forest.starts[0] != 0 or lengths != {splits.sum()} or len(forest.value) != splits.sum() + len(splits):
            raise ValueError("its lists differ in length")
        leaf_exists = (forest.middle >= 0) & (forest.middle <= np.repeat(splits, splits))
        if not (leaf_exists & (forest.feature >= 0) & (forest.feature < len(forest.names))).all():
            raise ValueError("an index is out of range")
        if not np.isfinite(forest.value).all():
            raise ValueError("a leaf is not a number")
        return forest

    def to_lists(self) -> dict[str, Any]:
        """The fields as plain lists, each number in its shortest exact form."""
        whole = {name: getattr(self, name).tolist() for name in ("starts", "feature", "first", "middle")}
        real = {name: [float(str(number)) for number in getattr(self, name)] for name in ("threshold", "value")}
        return {"names": list(self.names), **whole, **real}


@kernel
def _evaluate(
    features: np.ndarray,
    starts: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    first: np.ndarray,
    middle: np.ndarray,
    value: np.ndarray,
) -> np.ndarray:
    count, width = features.shape
    out = np.empty(count)
    columns = np.zeros((width, _BLOCK + 16), np.float32)  # padded, so that columns fall in different cache sets
    leaf = np.empty(_BLOCK, np.int32)
    total = np.empty(_BLOCK, np.float32)
    for begin in range(0, count, _BLOCK):
        rows = min(_BLOCK, count - begin)
        for row in range(rows):
            for column in range(width):
                columns[column, row] = features[begin + row, column]
        for row in range(_BLOCK):
            total[row], leaf[row] = 0, 0
        for tree in range(len(starts) - 1):
            for split in range(starts[tree], starts[tree + 1]):
                tested, limit, here, right = np.uint32(feature[split]), threshold[split], first[split], middle[split]
                for row in range(_BLOCK):
                    goes_right = (leaf[row] == here) & (columns[tested, row] > limit)
                    leaf[row] = max(leaf[row], right if goes_right else np.int32(0))  # a masked store is far slower
            leaves = starts[tree] + tree
            for row in range(_BLOCK):
                total[row] += value[np.uint32(leaves + leaf[row])]
                leaf[row] = 0
        for row in range(rows):
            out[begin + row] = total[row]
    return out
