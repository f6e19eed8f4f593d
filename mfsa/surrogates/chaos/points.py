"""Design points, located on the grid of each input."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mfsa.arrays import Array
from mfsa.sampling import Inputs
from mfsa.surrogates.chaos.axis import Axis, axis_of

Rows = slice | NDArray[np.intp]

# About this many inputs of a point are drawn from the wide, tail-seeking law.
TAIL_DRAWS = 0.8
MAX_TAIL_SHARE = 0.17


def axes_of(inputs: Inputs) -> tuple[Axis, ...]:
    """Give each input its grid."""
    extra = min(MAX_TAIL_SHARE, TAIL_DRAWS / len(inputs))
    return tuple(axis_of(law, extra) for law in inputs.distributions.values())


def levels_of(axes: Sequence[Axis], v: Array) -> Array:
    """Turn design coordinates, ``(n, d)``, into quantile levels."""
    return np.column_stack([axis.place(v[:, i])[2] for i, axis in enumerate(axes)])


@dataclass(frozen=True)
class Points:
    """Cells and fractions, ``(d, n)``, and the weights that undo the oversampling of tails."""

    cells: NDArray[np.intp]
    fractions: Array
    weights: Array

    @classmethod
    def at(cls, axes: Sequence[Axis], v: Array) -> "Points":
        """Locate design coordinates, ``(n, d)``."""
        cells, fractions, _, weights = zip(
            *(axis.place(v[:, i]) for i, axis in enumerate(axes)), strict=True
        )
        return cls(np.array(cells), np.array(fractions), np.prod(weights, axis=0))

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: Rows) -> "Points":
        return Points(self.cells[:, rows], self.fractions[:, rows], self.weights[rows])

    def read(self, input_index: int, functions: Array) -> Array:
        """Evaluate functions of one input, ``(nodes, m)``, as ``(m, n)``."""
        cells = self.cells[input_index]
        left = functions[cells]
        left += self.fractions[input_index, :, None] * (functions[cells + 1] - left)
        return left.T
