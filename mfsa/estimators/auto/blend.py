"""Choosing between the two corrections.

The *held-out* one is unbiased, but feels every quirk of a fold's surrogate. The *pooled* one uses
the mean of the surrogates, which is steadier but has seen every run. The estimate leaves the pooled
one as far as the runs show it to be biased.
"""

from dataclasses import dataclass

import numpy as np

from mfsa.arrays import Array

# The estimate is midway when the two differ by this many standard errors.
EVIDENCE = 2.0
# A squared gap beyond this many times its variance is taken for bias.
CHANCE = 2.0
# Pooled residuals are too small, so the errors lie at least this far towards the held-out ones.
# With few runs they lie further, and with FEW_RUNS all the way.
HELD_OUT_ERRORS, FEW_RUNS = 0.2, 24


@dataclass(frozen=True)
class Blend:
    """Estimates that lie a ``step`` from the pooled ones, a share ``weight`` of the whole gap.

    The weight is shared, so an estimate may keep a ``bias`` that its own gap clearly shows.
    """

    value: Array
    errors: Array
    step: Array
    bias: Array
    weight: float


def blended(
    held_out: Array,
    errors: Array,
    pooled: Array,
    changed: Array,
    judges: int = 1,
    least_gap: float = 0.0,
) -> Blend:
    """Weigh the corrections by the first ``judges`` estimates, which every study has.

    ``errors`` are the held-out ones, and pooling adds ``changed`` to their first columns.
    A gap well below ``least_gap`` is no evidence, however sure.
    """
    gap = held_out - pooled
    noise = np.sum(changed**2, axis=1) + least_gap**2 + 1e-40
    evidence = float(np.mean((gap**2 / noise)[:judges])) / EVIDENCE**2
    weight = evidence**2 / (1 + evidence**2)
    least, errors = np.clip(FEW_RUNS / errors.shape[1], HELD_OUT_ERRORS, 1), errors.copy()
    errors[:, : changed.shape[1]] += (1 - least) * (1 - weight) * changed
    bias = (1 - weight) * np.sign(gap) * np.sqrt(np.maximum(gap**2 - CHANCE * noise, 0))
    return Blend(pooled + weight * gap, errors, weight * gap[:, None], bias[:, None], weight)
