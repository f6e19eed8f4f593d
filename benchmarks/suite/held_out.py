"""Problems that the default estimator first met after its design was fixed.

Tune nothing on them. The corner peak, Hartmann's function, the weakest link and the dose each
exposed a fault that has been repaired, so those four are no longer blind.
"""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

import numpy as np
from scipy import integrate, stats

from benchmarks.suite.posing import (
    UNIT,
    Factor,
    gauss_rules,
    on_grid,
    posed,
    sum_of_products,
    uniforms,
)
from mfsa.arrays import Array, Model
from mfsa.problems import Problem, Reference


def _smooth(model: Model, ends: Sequence[tuple[float, float]], nodes: Sequence[int]) -> Problem:
    bounds = np.array(ends, dtype=float)
    return posed(model, uniforms(bounds), lambda: on_grid(model, *gauss_rules(bounds, nodes)))


def wing_weight() -> Problem:
    """The weight of a light aircraft's wing: powers of ten uniform inputs."""
    lows = [150, 220, 6, -10, 16, 0.5, 0.08, 2.5, 1700, 0.025]
    highs = [200, 300, 10, 10, 45, 1, 0.18, 6, 2500, 0.08]
    powers = {0: 0.758, 1: 0.0035, 2: 0.6, 4: 0.006, 5: 0.04, 6: -0.3, 7: 0.49, 8: 0.49}
    frame: dict[int, Factor] = {i: lambda x, p=p: x**p for i, p in powers.items()}
    frame[3] = lambda sweep: 0.036 * 100**-0.3 * np.cos(np.radians(sweep)) ** -0.9
    paint: dict[int, Factor] = {0: np.positive, 9: np.positive}
    return sum_of_products(uniforms(np.column_stack([lows, highs])), [frame, paint])


def piston() -> Problem:
    """The cycle time of a piston: smooth, but no short sum of products."""

    def model(x: Array) -> Array:
        mass, area, volume, spring, pressure, ambient, gas = np.moveaxis(x, -1, 0)
        force = pressure * area + 19.62 * mass - spring * volume / area
        energy = pressure * volume * ambient / gas
        swept = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * energy) - force)
        return 2 * np.pi * np.sqrt(mass / (spring + area**2 * energy / swept**2))

    sizes = [(30, 60), (0.005, 0.02), (0.002, 0.01), (1000, 5000)]
    return _smooth(model, [*sizes, (9e4, 1.1e5), (290, 296), (340, 360)], (8, 24, 20, 16, 5, 3, 3))


def friedman() -> Problem:
    """Friedman's regression function of five inputs, with three more that it ignores."""

    def model(x: Array) -> Array:
        a, b, c, d, e = np.moveaxis(x, -1, 0)[:5]
        return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e

    return _smooth(model, [(0, 1)] * 8, (16, 16, 3, 2, 2, 1, 1, 1))


def corner_peak() -> Problem:
    """Genz's corner peak in four inputs: bounded, with a long tail."""
    rates = np.array([0.9, 0.6, 0.4, 0.2])
    return _smooth(lambda x: (1 + x @ rates) ** -5, [(0, 1)] * 4, [16] * 4)


def damped_spring() -> Problem:
    """Strong interactions: where a damped spring is, at an uncertain time."""

    def model(x: Array) -> Array:
        amplitude, damping, frequency, phase, time = np.moveaxis(x, -1, 0)
        return amplitude * np.exp(-damping * time) * np.cos(frequency * time + phase)

    return _smooth(model, [(0.5, 1.5), (0.1, 0.6), (2, 4), (0, 1), (0, 3)], (2, 8, 20, 8, 30))


def hartmann() -> Problem:
    """Hartmann's function: four overlapping wells in six inputs."""
    depths = (1, 1.2, 3, 3.2)
    rates = [
        (10, 3, 17, 3.5, 1.7, 8),
        (0.05, 10, 17, 0.1, 8, 14),
        (3, 3.5, 1.7, 10, 17, 8),
        (17, 8, 0.05, 10, 0.1, 14),
    ]
    centres = [
        (0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886),
        (0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991),
        (0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650),
        (0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381),
    ]

    def bell(x: Array, well: int, i: int) -> Array:
        height = 1 if i else -depths[well]
        return height * np.exp(-rates[well][i] * (x - centres[well][i]) ** 2)

    wells: list[dict[int, Factor]] = [
        {i: partial(bell, well=well, i=i) for i in range(6)} for well in range(4)
    ]
    return sum_of_products([UNIT] * 6, wells)


def morris() -> Problem:
    """Morris's function of twenty inputs. Its small coefficients alternate in sign."""

    def shape(x: Array, i: int, scale: float) -> Array:
        return scale * (2 * (1.1 * x / (x + 0.1) if i in (2, 4, 6) else x) - 1)

    sizes: dict[tuple[int, ...], float] = {(i,): 20 if i < 10 else -((-1) ** i) for i in range(20)}
    sizes |= {(i, j): -15 if j < 6 else (-1) ** (i + j) for i, j in combinations(range(20), 2)}
    sizes |= dict.fromkeys(combinations(range(5), 3), -10) | {(0, 1, 2, 3): 5}
    products: list[dict[int, Factor]] = [
        {i: partial(shape, i=i, scale=size if i == members[0] else 1) for i in members}
        for members, size in sizes.items()
    ]
    return sum_of_products([UNIT] * 20, products)


def tent() -> Problem:
    """Genz's continuous function: a cusp in each of five inputs."""
    pairs = ((4, 0.35), (3, 0.6), (2, 0.15), (1.5, 0.5), (0.5, 0.85))
    cusps = {
        i: lambda x, a=a, top=top: np.exp(-a * abs(x - top)) for i, (a, top) in enumerate(pairs)
    }
    return sum_of_products([UNIT] * 5, [cusps])


def ball() -> Problem:
    """A curved jump: a fourth input counts only while three normal ones lie within a ball."""
    limit = 3.0
    inside, mean, square = stats.chi2.cdf(limit, 3), 1.5, 7 / 3

    def mean_square(given: int) -> float:
        """Of the chance of lying inside, once some of the three are known."""

        def integrand(radius: float) -> float:
            return stats.chi2.cdf(limit - radius**2, 3 - given) ** 2 * stats.chi.pdf(radius, given)

        return float(integrate.quad(integrand, 0, np.sqrt(limit))[0])

    def reference() -> Reference:
        variance = inside * square - (inside * mean) ** 2
        first = [mean**2 * (mean_square(1) - inside**2)] * 3 + [inside**2 / 12]
        total = [square * (inside - mean_square(2))] * 3 + [inside / 12]
        return Reference(inside * mean, variance, *np.array([first, total]) / variance)

    def model(x: Array) -> Array:
        return (np.sum(x[:, :3] ** 2, axis=1) < limit) * (1 + x[:, 3])

    return posed(model, [stats.norm()] * 3 + [UNIT], reference)


def weakest_link() -> Problem:
    """Slanted kinks: the least of five Weibull strengths."""
    laws = [stats.weibull_min(3, scale=scale) for scale in (1, 1.15, 1.3, 1.6, 2)]

    def reference() -> Reference:
        load = np.linspace(0, 8, 160_001)
        running = partial(integrate.cumulative_simpson, x=load, initial=0)
        holds, hazards = np.array(
            [(law.sf(load), law.pdf(load) / law.sf(load)) for law in laws]
        ).swapaxes(0, 1)
        chain = holds.prod(axis=0)
        mean = running(chain)[-1]
        variance, first, total = running(2 * load * chain)[-1] - mean**2, [], []
        for own, hazard in zip(holds, hazards, strict=True):
            others = chain / own
            first.append(running(own * hazard * (running(others) - mean) ** 2)[-1])
            spread = running(2 * load * own) - running(own) ** 2
            total.append(running(others * (hazards.sum(axis=0) - hazard) * spread)[-1])
        return Reference(mean, variance, *np.array([first, total]) / variance)

    return posed(lambda x: x.min(axis=1), laws, reference)


def regimes() -> Problem:
    """A discrete input switches between three formulas, one of them with a jump."""
    laws = [stats.randint(0, 3), UNIT, stats.norm(), stats.gamma(3), UNIT]
    products: list[dict[int, Factor]] = [
        {0: lambda k: 2.0 * (k == 0), 1: lambda x: np.sin(5 * x), 2: np.arctan},
        {0: lambda k: 1.0 * (k == 1), 3: np.log1p, 4: lambda x: 2.0 * (x > 0.45)},
        {0: lambda k: 1.0 * (k == 2), 2: np.square, 4: np.exp},
        {1: np.positive},
    ]
    return sum_of_products(laws, products)


def dose() -> Problem:
    """Heavy tails: a Pareto release, diluted by wind, on a lognormal background."""
    laws = [stats.pareto(5), stats.gamma(6), stats.beta(2, 5), stats.expon(), stats.lognorm(0.7)]
    release: dict[int, Factor] = {
        0: lambda x: 4 * (x - 0.8),
        1: lambda wind: 6 / (1 + wind),
        2: lambda x: 0.5 + 2 * x,
        3: lambda distance: np.exp(-distance / 2),
    }
    return sum_of_products(laws, [release, {4: lambda x: 0.4 * x, 3: np.sqrt}])


HELD_OUT = {
    "wing weight": wing_weight,
    "piston": piston,
    "friedman": friedman,
    "corner peak": corner_peak,
    "damped spring": damped_spring,
    "hartmann": hartmann,
    "morris": morris,
    "tent": tent,
    "ball": ball,
    "weakest link": weakest_link,
    "regimes": regimes,
    "dose": dose,
}
