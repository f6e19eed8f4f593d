"""The share of the residual's variance that belongs to each index, and how unsure that is."""

import numpy as np

from mfsa.arrays import Array
from mfsa.estimators.auto.design import SHARED, Design
from mfsa.estimators.auto.folds import Fold, residuals
from mfsa.estimators.quantities import Indices

COMPARED_POINTS = 512
NEIGHBOUR_ROWS = 16384
# What a fit leaves out has more interaction in it than its uncertain terms have.
MAIN_EFFECT_WEIGHT, FIRST_ORDER_WEIGHT = 0.5, 0.5
# The guess's variance on the development problems, as a multiple of the share.
GUESS_VARIANCE = 0.12
# If nothing is explained, the guess moves this far towards one half, and gains this variance.
BLIND_PULL, BLIND_VARIANCE = 0.4, 0.06
# With no stars to check it, the guess loses credit as the residual's variance times the runs
# passes this.
UNCHECKED = 8.0
# Variances that a guess gains without stars: with much at stake, and with little.
RISKY, HARMLESS = 0.09, 0.2
# Standard errors: of a first-order share, of what a pair could hold, and of the room to rise.
FIRST_ORDER_ERROR, PAIR_ERROR, ROOM = 0.4, 0.3, 0.05
# The last grows by this much if nothing is explained.
BLIND_ROOM = 0.15
# A term with about this many times the variance of a fitted coefficient can go unnoticed.
UNNOTICED = 18.0


def residual_shares(
    design: Design, indices: Indices, folds: list[Fold], stars: tuple[Array, Array] | None
) -> tuple[Array, Array]:
    """Estimate the indices of the residual, in the layout of ``indices``.

    Also returns their standard errors downwards and upwards, ``(2, m)``.
    """
    d, groups, residual = len(indices.names), len(indices.groups), residuals(folds)
    weights = design.points(SHARED, len(residual)).weights
    blind = min(float(np.mean(weights * residual**2)), 1)
    guess = _disagreement(design, indices, folds)

    # A group's closed share is one less the total share of the inputs outside it.
    probed = slice(d, 2 * (d + groups))
    closed = np.repeat([False, True, False], [d, groups, groups])
    own = folds[0].surrogate.variances(indices.masks(folds[0].surrogate.basis.support))
    own = np.clip(own[:-1] / (own[-1] + 1e-300), 0, 1)
    guessed, fitted = (np.where(closed, 1 - each[probed], each[probed]) for each in (guess, own))
    total, doubt = _totals(guessed, fitted, stars, blind, len(residual))
    # Total shares add up to 1 or more. The least certain ones make up any shortfall.
    total[:d] += max(1 - total[:d].sum(), 0) * doubt[:d] / (doubt[:d].sum() + 1e-300)

    rough = _neighbour_shares(design, residual[:NEIGHBOUR_ROWS], weights[:NEIGHBOUR_ROWS])
    alone = np.maximum(FIRST_ORDER_WEIGHT * guess[:d], rough)
    first, first_doubt = _first_order(alone, total[:d], doubt[:d], blind)
    pairs, pair_doubt = _second_order(guess[probed.stop :], total[:d] - first, indices)
    shares, leaning = np.r_[first, total, pairs], np.sqrt(np.r_[doubt, pair_doubt])
    errors = np.hstack([np.sqrt([first_doubt] * 2), _skewed(shares[d:], leaning)])
    errors[1] = np.minimum(errors[1], (1 - shares) / 1.5)
    errors = np.hypot(errors, UNNOTICED / len(residual))
    turned = d + np.flatnonzero(closed)
    shares[turned], errors[:, turned] = 1 - shares[turned], errors[::-1, turned]
    return shares, errors


def _totals(
    guess: Array, fitted: Array, stars: tuple[Array, Array] | None, blind: float, runs: int
) -> tuple[Array, Array]:
    """Give total shares and their variances. ``blind`` is the share of variance unexplained."""
    total = guess + BLIND_PULL * blind * (0.5 - guess)
    # An input that matters to the surrogate may matter to the residual, even if the folds agree.
    scale = np.maximum(total, np.sqrt(fitted))
    doubt = GUESS_VARIANCE * scale * (1 - 0.7 * scale) + BLIND_VARIANCE * blind**2
    if stars:
        total, doubt = _updated(total, doubt, *stars)
        # A small share shows in few stars, and the next one might have been the first.
        step = (1 - total) / (len(stars[0]) + 4)
        return total, doubt + np.minimum(8 * scale, 1) * step**2
    stake = runs * blind
    # With little at stake only the smallest indices feel any doubt, so it costs almost nothing.
    harmless = HARMLESS * np.minimum(4 * scale, 1) / (1 + 4 * stake)
    return total, doubt + harmless + RISKY * (stake / (stake + UNCHECKED)) ** 2


def _skewed(shares: Array, error: Array) -> Array:
    """The guess misses what every fold misses, so a small share is more often too low than high."""
    lean = error**2 / (np.maximum(shares, 0) + error + 1e-300)
    return np.array([error - lean, error + lean * np.maximum(1 - 2 * shares, 0)])


def _first_order(guess: Array, total: Array, doubt: Array, blind: float) -> tuple[Array, Array]:
    """Keep the guess within what the total shares allow, and doubt it as far as they do."""

    def most(own: Array, others: Array) -> Array:
        largest_other = np.max(np.where(np.eye(len(own)), 0, others), axis=1)
        return np.asarray(np.minimum(own, 1 - largest_other))

    share = np.clip(np.maximum(guess, 1 - (total.sum() - total)), 0, most(total, total))
    margin = np.sqrt(doubt)
    room = most(total + margin, total - margin) - share
    fall = share - np.maximum(1 - (np.sum(total + margin) - total - margin), 0)
    return share, (FIRST_ORDER_ERROR * fall) ** 2 + ((ROOM + BLIND_ROOM * blind) * room) ** 2


def _second_order(guess: Array, interacting: Array, indices: Indices) -> tuple[Array, Array]:
    """A pair holds no more than either input's interactions, and any that no other can share."""
    both = interacting[indices.pairs]
    least = both.max(axis=1) - (interacting.sum() - both.sum(axis=1))
    return np.clip(guess, least, both.min(axis=1)), (PAIR_ERROR * both.min(axis=1)) ** 2


def _disagreement(design: Design, indices: Indices, folds: list[Fold]) -> Array:
    """Guess that the residual splits as the differences between the folds' surrogates do."""
    points, parts = design.fresh()[:COMPARED_POINTS], []
    for fold in folds:
        support = fold.surrogate.basis.support
        scale = np.where(support.sum(axis=1) == 1, np.sqrt(MAIN_EFFECT_WEIGHT), 1)
        parts.append(fold.surrogate.parts(points, indices.masks(support) * scale))
    spread = np.var(parts, axis=0) @ points.weights
    # Surrogates that agree exactly say nothing: then either end is as likely.
    return np.asarray(np.clip((spread[:-1] + 0.5e-40) / (spread[-1] + 1e-40), 0, 1))


def _updated(guess: Array, doubt: Array, stars: Array, weights: Array) -> tuple[Array, Array]:
    """Weigh the guess and the stars by their variances."""
    count, measured = 1 / (weights @ weights), weights @ stars
    # A few stars can all be alike by chance, so three typical ones join their scatter.
    middle = np.minimum((guess + measured) / 2, 1)
    scatter = count * weights @ (stars - measured) ** 2 + 3 * middle * (1.2 - 0.7 * middle)
    noise = scatter / (count + 2) / count
    # The guess is worth no more than its distance from the stars suggests.
    doubt = np.maximum(doubt, (measured - guess) ** 2)
    trust = doubt / (doubt + noise + 1e-300)
    share = np.clip(guess + trust * (measured - guess), 0, 1)
    # Stars above the guess may have found what every fold missed, even if they are too few to say.
    return share, trust * noise + np.maximum(np.minimum(measured, 1) - share, 0) ** 2


def _neighbour_shares(design: Design, residual: Array, weights: Array) -> Array:
    """Bound first-order shares from below: runs next to each other in an input share its effect."""
    shares, size = [], np.mean(weights * residual**2) + 1e-300
    for axis, v in zip(design.axes, design.coordinates(SHARED, len(residual)).T, strict=True):
        ordered = (weights * residual / np.sqrt(axis.place(v)[3]))[np.argsort(v)]
        products = ordered[1:] * ordered[:-1] / size
        shares.append(products.mean() - products.std() / np.sqrt(len(products)))
    return np.array(shares)
