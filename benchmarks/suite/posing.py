"""Turning a formula into a problem with a cheap model and known answers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import stats

import mfsa
from mfsa.arrays import Array, Model
from mfsa.problems import Problem, Reference
from mfsa.problems.quadrature import expectation, partial_variances

Factor = Callable[[Array], Any]
UNIT = stats.uniform()


def posed(model: Model, laws: Sequence[Any], reference: Callable[[], Reference]) -> Problem:
    """Name the inputs, and add a cheap model that sees each of them slightly displaced."""
    medians = np.array([law.median() for law in laws])
    shift = np.array([law.ppf(0.55) for law in laws]) - medians
    is_continuous = np.array([hasattr(law, "pdf") for law in laws])

    def displaced(x: Array) -> Array:
        return model(x + is_continuous * (0.2 * shift - 0.05 * (x - medians)))

    inputs = {f"x{i + 1}": law for i, law in enumerate(laws)}
    return Problem(model, inputs, {"displaced": mfsa.LowFidelity(displaced, 0.01)}, reference)


def sum_of_products(laws: Sequence[Any], products: Sequence[dict[int, Factor]]) -> Problem:
    """The real sum of products of one-input factors, whose indices need 1-D integrals only."""

    def model(x: Array) -> Array:
        parts = (np.prod([h(x[:, i]) for i, h in each.items()], axis=0) for each in products)
        return np.real(sum(parts))

    def reference() -> Reference:
        means, moments = [], []
        for i, law in enumerate(laws):
            x, weights = _fine_rule(law)
            values = np.array([each.get(i, np.ones_like)(x) for each in products])
            means.append(np.outer(values @ weights, values @ weights))
            moments.append(values * weights @ values.T)

        def square(given: Array) -> float:
            return np.where(given[:, None, None], moments, means).prod(axis=0).sum().real

        single = np.eye(len(laws), dtype=bool)
        none, every = square(single.all(axis=0)), square(single.any(axis=0))
        first = np.array([square(given) - none for given in single]) / (every - none)
        total = np.array([every - square(~given) for given in single]) / (every - none)
        integrals = [np.prod([_integral(h, laws[i]) for i, h in each.items()]) for each in products]
        return Reference(float(np.real(sum(integrals))), every - none, first, total)

    return posed(model, laws, reference)


def on_grid(model: Model, points: Sequence[Array], weights: Sequence[Array]) -> Reference:
    """Integrate a smooth model by one rule for each input."""
    values = model(np.stack(np.meshgrid(*points, indexing="ij"), axis=-1))
    mean = expectation(values, weights)
    variance = expectation((values - mean) ** 2, weights)
    first, total = partial_variances(values, weights)
    return Reference(mean, variance, first / variance, total / variance)


def gauss_rules(bounds: Array, nodes: Sequence[int]) -> tuple[list[Array], list[Array]]:
    """Give points and weights for uniform inputs between ``bounds``, ``(d, 2)``."""
    rules = [np.polynomial.legendre.leggauss(count) for count in nodes]
    points = [np.interp(x, [-1, 1], ends) for (x, _), ends in zip(rules, bounds, strict=True)]
    return points, [weights / 2 for _, weights in rules]


def uniforms(bounds: Array) -> list[Any]:
    """Give a uniform law between each pair of bounds."""
    return [stats.uniform(low, high - low) for low, high in bounds]


def _integral(factor: Factor, law: Any) -> complex:
    x, weights = _fine_rule(law)
    return factor(x) @ weights


def _fine_rule(law: Any) -> tuple[Array, Array]:
    if hasattr(law, "pmf"):
        x = np.arange(law.ppf(1e-14), law.ppf(1 - 1e-14) + 1)
        return x, law.pmf(x)
    if law is UNIT:
        # Gauss rules on 1000 cells, whose edges hold every kink and jump used here.
        nodes, weights = np.polynomial.legendre.leggauss(4)
        return (np.arange(1000)[:, None] + (nodes + 1) / 2).ravel() / 1000, np.tile(
            weights, 1000
        ) / 2000
    scores = np.linspace(-8, 8, 4001)
    x = np.where(scores < 0, law.ppf(stats.norm.cdf(scores)), law.isf(stats.norm.sf(scores)))
    return x, stats.norm.pdf(scores) / stats.norm.pdf(scores).sum()
