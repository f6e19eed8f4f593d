"""The problems on which the default estimator was designed."""

from functools import partial

import numpy as np
from scipy import stats

import mfsa
from benchmarks.suite.posing import (
    UNIT,
    Factor,
    gauss_rules,
    on_grid,
    posed,
    sum_of_products,
    uniforms,
)
from mfsa.arrays import Array
from mfsa.problems import Problem, Reference


def g_function() -> Problem:
    """Sobol's function of eight inputs: kinks, and four inputs that barely matter."""
    weights = (0, 1, 4.5, 9, 99, 99, 99, 99)
    factors = {i: lambda x, a=a: (abs(4 * x - 2) + a) / (1 + a) for i, a in enumerate(weights)}
    return sum_of_products([UNIT] * 8, [factors])


def lognormal() -> Problem:
    """Heavy tails: the exponential of a weighted sum of four normal inputs (kurtosis 67)."""
    factors = {i: lambda x, s=s: np.exp(s * x) for i, s in enumerate((0.7, 0.5, 0.3, 0.1))}
    return sum_of_products([stats.norm()] * 4, [factors])


def oblique_jump() -> Problem:
    """A jump across a slanted plane in three normal inputs, on a slope in a fourth."""
    normal, offset, slope = np.array([0.8, 0.48, 0.36]), 0.4, 0.2
    above = stats.norm.sf(offset)

    def shared(correlation: float) -> float:
        # Two thresholds of correlated normals, by Plackett's formula.
        angle, weights = np.polynomial.legendre.leggauss(60)
        top = np.arcsin(correlation)
        values = np.exp(-(offset**2) / (1 + np.sin(top * (angle + 1) / 2)))
        return float(top * (values @ weights) / (4 * np.pi))

    def reference() -> Reference:
        variance = above * (1 - above) + slope**2
        first = [*(shared(n**2) for n in normal), slope**2]
        total = [*(above * (1 - above) - shared(1 - n**2) for n in normal), slope**2]
        return Reference(above, variance, np.array(first) / variance, np.array(total) / variance)

    def model(x: Array) -> Array:
        return (x[:, :3] @ normal > offset) + slope * x[:, 3]

    return posed(model, [stats.norm()] * 4, reference)


def borehole() -> Problem:
    """The flow of water through a borehole: smooth, with eight uniform inputs."""
    lows = np.array([0.05, 100, 63070, 990, 63.1, 700, 1120, 9855])
    highs = np.array([0.15, 50000, 115600, 1110, 116, 820, 1680, 12045])
    bounds = np.column_stack([lows, highs])

    def model(x: Array) -> Array:
        rw, r, tu, hu, tl, hl, length, kw = np.moveaxis(x, -1, 0)
        log = np.log(r / rw)
        return (
            2
            * np.pi
            * tu
            * (hu - hl)
            / (log * (1 + 2 * length * tu / (log * rw**2 * kw) + tu / tl))
        )

    def reference() -> Reference:
        points, weights = gauss_rules(bounds, (7, 14, 4, 3, 6, 3, 7, 4))
        # The radius r enters by its logarithm, so its rule is laid out in that.
        points[1] = np.exp(np.interp(points[1], bounds[1], np.log(bounds[1])))
        weights[1] = weights[1] * points[1] / (weights[1] @ points[1])
        return on_grid(model, points, weights)

    return posed(model, uniforms(bounds), reference)


def twenty_inputs() -> Problem:
    """Bratley's alternating sum of products of ten inputs, and waves in ten more."""
    products: list[dict[int, Factor]] = [
        dict.fromkeys(range(k + 1), np.negative) for k in range(10)
    ]
    for i in range(10, 20):
        wave = partial(lambda x, i: 0.3 * np.sin((i - 7) * x) / (i - 9), i=i)
        products.append({i: wave, 10 + (i + 1) % 10: np.exp})
    return sum_of_products([UNIT] * 20, products)


def oscillatory() -> Problem:
    """Strong interactions: Genz's cosine of a weighted sum of four inputs."""
    rates = (6.0, 5.0, 4.0, 2.0)
    waves = [
        {i: lambda x, a=sign * a: np.exp(1j * a * x) for i, a in enumerate(rates)}
        for sign in (1, -1)
    ]
    return sum_of_products([UNIT] * 4, waves)


def cut_off() -> Problem:
    """Genz's discontinuous function: an exponential of five inputs, zero past two limits."""
    pairs = ((1.0, 0.63), (0.8, 0.81), (1.5, 1), (0.7, 1), (0.3, 1))
    factors = {
        i: lambda x, a=a, end=end: np.exp(a * x) * (x < end) for i, (a, end) in enumerate(pairs)
    }
    return sum_of_products([UNIT] * 5, [factors])


def losses() -> Problem:
    """Heavy tails and discrete inputs: a count times a size, and a rare surcharge."""
    laws = [
        stats.poisson(3),
        stats.lognorm(0.8),
        stats.bernoulli(0.1),
        stats.gumbel_r(),
        stats.t(8),
    ]
    products: list[dict[int, Factor]] = [
        {0: np.positive, 1: np.positive},
        {2: np.positive, 3: lambda x: 4 + 2 * x, 1: np.sqrt},
        {4: np.positive},
    ]
    return sum_of_products(laws, products)


def peak() -> Problem:
    """Genz's product peak in six inputs: one narrow hill away from the centre."""
    pairs = ((7, 0.3), (5, 0.65), (4, 0.4), (3, 0.8), (2, 0.5), (1, 0.2))
    hills = {
        i: lambda x, a=a, top=top: 1 / (1 + (a * (x - top)) ** 2)
        for i, (a, top) in enumerate(pairs)
    }
    return sum_of_products([UNIT] * 6, [hills])


def weak_pairs() -> Problem:
    """Twelve normal inputs of falling weight, each with a wave and two weak interactions."""
    products: list[dict[int, Factor]] = []
    for i in range(12):
        products.append({i: lambda x, w=0.75**i: w * (x + np.sin(2 * x))})
        products.append({i: lambda x, w=0.85**i: 0.4 * w * np.cos(x), (i + 5) % 12: np.tanh})
    return sum_of_products([stats.norm()] * 12, products)


DEVELOPMENT = {
    "ishigami": mfsa.problems.ishigami,
    "g-function": g_function,
    "eddy": mfsa.problems.eddy,
    "lognormal": lognormal,
    "oblique jump": oblique_jump,
    "borehole": borehole,
    "twenty inputs": twenty_inputs,
    "oscillatory": oscillatory,
    "cut-off": cut_off,
    "losses": losses,
    "peak": peak,
    "weak pairs": weak_pairs,
}
