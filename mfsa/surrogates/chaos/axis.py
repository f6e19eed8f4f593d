"""One input as a grid: how it is sampled, and how functions of it are stored and integrated."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from mfsa.arrays import Array
from mfsa.sampling import Inputs

CELLS = 512
# This share of an unbounded input's nodes is even in its score, since functions curve in tails.
SCORED = 0.6
MAX_LEVELS = 256
# Extra points are spread evenly in the normal score, this far towards each end.
REACH_UNBOUNDED, REACH_BOUNDED = 4.3, 3.0
# They thin out gradually, so that a point beyond all others, where a fit is wild, weighs little.
TAPER = 4.5
LAST_SCORE = 6.5
DEGREE = 16
HERMITE_DEGREE, STRAIGHT_BEYOND = 7, 5.0
# Beyond that score a shape is a guess. Its mean square there may be wrong by this share.
GUESS_ERROR = 0.04


@dataclass(frozen=True, eq=False)
class Axis:
    """A grid over one input. A function of the input is a column of values at the nodes.

    It is linear between the nodes, or for a discrete input constant from each node to the
    next, so its integrals are exact sums. ``levels`` are the nodes' quantile levels. A design
    draws ``v`` uniformly, and ``design`` holds the ``v`` of each node: cells in the tails get
    more than their share of points, and less weight.
    """

    levels: Array
    design: Array
    values: Array
    discrete: bool
    bounded: bool

    def place(self, v: Array) -> tuple[NDArray[np.intp], Array, Array, Array]:
        """Give the cell of each ``v``, the fraction along it, its quantile level and weight."""
        cell = np.searchsorted(self.design[1:-1], v, side="right")
        width, mass = np.diff(self.design)[cell], np.diff(self.levels)[cell]
        along = (v - self.design[cell]) / width
        return cell, along * (not self.discrete), self.levels[cell] + along * mass, mass / width

    def weighted(self, functions: Array) -> Array:
        """Apply the mass matrix: ``a.T @ weighted(b)`` holds the expectations of products."""
        mass = np.diff(self.levels)[:, None]
        result = np.zeros_like(functions)
        left, right = functions[:-1], functions[1:]
        result[:-1] = mass * (left if self.discrete else (2 * left + right) / 6)
        result[1:] += 0 if self.discrete else mass * (left + 2 * right) / 6
        return result

    def orthonormal(self, functions: Array, most: int) -> Array:
        """Give the constant, then up to ``most`` of ``functions`` made orthonormal in turn."""
        functions = np.column_stack([np.ones(len(functions)), functions])
        gram = functions.T @ self.weighted(functions)
        mix = np.zeros((len(gram), 0))
        for candidate, size in zip(np.eye(len(gram)), gram.diagonal(), strict=True):
            for _ in range(2):
                candidate = candidate - mix @ (mix.T @ (gram @ candidate))
            left = candidate @ gram @ candidate
            if left > 1e-5 * size and mix.shape[1] <= most:
                mix = np.column_stack([mix, candidate / np.sqrt(left)])
        return np.asarray(functions @ mix)

    @cached_property
    def doubtful_masses(self) -> Array:
        """Weights of nodes in a mean square: in full where a tail is cut, in part where guessed."""
        masses = np.diff(self.levels)
        guessed = (np.abs(self.scores) > STRAIGHT_BEYOND) * (not self.bounded)
        result, ends = GUESS_ERROR * guessed * np.gradient(self.levels), masses[[0, -1]]
        result[[0, -1]] = ends * (ends < ndtr(1 - LAST_SCORE)) / (1 if self.discrete else 3)
        return np.asarray(result)

    @cached_property
    def scores(self) -> Array:
        """The normal score of each node, or of the middle of each discrete level."""
        levels = self.levels + self.discrete * np.diff(self.levels, append=1) / 2
        return np.asarray(np.clip(ndtri(levels), -LAST_SCORE, LAST_SCORE))

    @cached_property
    def legendre(self) -> Array:
        """Polynomials in the quantile level, or in the rank of a discrete value."""
        position = np.linspace(0, 1, len(self.levels)) if self.discrete else self.levels
        return np.asarray(np.polynomial.legendre.legvander(2 * position - 1, DEGREE)[:, 1:])

    @cached_property
    def natural(self) -> Array:
        """The input itself, then polynomials in its normal score if it is unbounded."""
        degree = 0 if self.bounded else HERMITE_DEGREE
        # Where no design reaches, a tangent strays less than the polynomial would.
        within = np.clip(self.scores, -STRAIGHT_BEYOND, STRAIGHT_BEYOND)
        hermite = np.polynomial.hermite_e.hermevander(within, degree)
        tangents = np.outer(self.scores - within, np.arange(1, degree + 1)) * hermite[:, :-1]
        return np.column_stack([self.values, hermite[:, 1:] + tangents])


@lru_cache(maxsize=1024)
def axis_of(distribution: Any, extra: float) -> Axis:
    """Lay a grid over a distribution, moving a share ``extra`` of the points to its tails."""
    single = Inputs({"input": distribution})

    def quantile(u: Array) -> Array:
        return single.from_unit(u[:, None])[:, 0]

    bounded = bool(np.isfinite(np.array(distribution.support(), dtype=float)).all())
    reach = REACH_BOUNDED if bounded else REACH_UNBOUNDED

    def design(u: Array) -> Array:
        score = TAPER * np.clip(ndtri(u), -40, 40)
        wide = np.logaddexp(0, score + TAPER * reach) - np.logaddexp(0, score - TAPER * reach)
        return np.asarray((1 - extra) * u + extra * np.clip(wide / (2 * TAPER * reach), 0, 1))

    fine = np.r_[0, ndtr(np.linspace(-LAST_SCORE, LAST_SCORE, 8001)), 1]
    by_score = 0 if bounded else SCORED
    spacing = (1 - by_score) * design(fine) + by_score * np.linspace(0, 1, len(fine))
    levels = np.unique(np.interp(np.linspace(0, 1, CELLS + 1), spacing, fine))
    distinct = np.unique(quantile(fine[1:-1]))
    discrete = len(distinct) <= MAX_LEVELS
    if discrete:
        levels = np.unique(np.r_[0, distribution.cdf(distinct[:-1]), 1])
        reached = np.r_[0, np.cumsum(np.diff(levels) > ndtr(-REACH_UNBOUNDED))]
        drawn = (1 - extra) * levels + extra * reached / reached[-1]
    else:
        coarse = _halved(levels, quantile, _gaps, 1e-8, 1.5 * CELLS)
        # A thin tail, as of a beta law, bends within its last cell. Added nodes move no point.
        levels = _halved(coarse, quantile, _bends, 1e-12, 2 * CELLS) if bounded else coarse
        drawn = np.interp(levels, coarse, design(coarse))
    values = quantile(levels + discrete * np.diff(levels, append=1) / 2)
    return Axis(levels, drawn, _scaled(values, quantile), discrete, bounded)


def _halved(
    levels: Array,
    quantile: Callable[[Array], Array],
    misfit: Callable[[Array, Array], Array],
    tolerance: float,
    most: float,
) -> Array:
    """Halve the cells in which a straight line fits the input itself worst."""
    while len(levels) < most:
        middles = (levels[:-1] + levels[1:]) / 2
        values, halfway = (_scaled(quantile(u), quantile) for u in (levels, middles))
        rise = np.diff(values)
        harm = np.diff(levels) * misfit(rise, np.abs(halfway - values[:-1] - rise / 2)) ** 2
        if harm.max() < tolerance:
            break
        levels = np.union1d(levels, middles[harm > harm.max() / 4][: CELLS // 4])
    return levels


def _gaps(rise: Array, sag: Array) -> Array:
    """Jumps in the input itself, as at a histogram's empty bin."""
    return np.asarray((sag > 0.4 * rise) * np.minimum(rise, 1))


def _bends(_: Array, sag: Array) -> Array:
    return np.minimum(sag, 1)


def _scaled(values: Array, quantile: Callable[[Array], Array]) -> Array:
    low, median, high = quantile(np.array([0.01, 0.5, 0.99]))
    return np.asarray((values - median) / (high - low or np.ptp(values) or 1))
