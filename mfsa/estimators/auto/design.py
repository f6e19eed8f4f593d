"""Where the default estimator runs the models."""

import zlib
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from mfsa.arrays import Array
from mfsa.estimators.auto.scatter import FIRST_DESIGN, scattered_points
from mfsa.estimators.ledger import Ledger
from mfsa.running.models import EXPENSIVE
from mfsa.running.requests import Plan
from mfsa.sampling import Inputs, stream
from mfsa.surrogates.chaos.axis import REACH_UNBOUNDED
from mfsa.surrogates.chaos.points import Points, axes_of, levels_of

# Every model runs on the first rows of SHARED. Cheap models are learned on a stream of their own.
SHARED, TRAINING = "scattered", "scattered training"
FRESH_POINTS = 1024


class Design:
    """Named streams of scrambled Sobol' points that lean towards the tails of the inputs."""

    def __init__(self, inputs: Inputs, seed: int, ledger: Ledger) -> None:
        self.inputs, self.seed, self.ledger = inputs, seed, ledger
        self.axes = axes_of(inputs)
        self._located: dict[str, Points] = {}

    def coordinates(self, name: str, rows: int) -> Array:
        """Give the first rows of a stream, in the unit cube."""
        return scattered_points(rows, len(self.inputs), self.seed, name)

    def points(self, name: str, rows: int) -> Points:
        """Give the first rows of a stream, ready for an expansion."""
        if len(self._located.get(name, ())) < rows:
            self._located[name] = Points.at(self.axes, self.coordinates(name, rows))
        return self._located[name][:rows]

    def fresh(self) -> Points:
        """Give points at which no model runs, for comparing surrogates.

        Those far out in a tail are left out, since one wild value there would swamp the rest.
        """
        points = self.points("compared", FRESH_POINTS)
        near = [
            axis.bounded | (np.abs(axis.scores[cells]) < REACH_UNBOUNDED)
            for axis, cells in zip(self.axes, points.cells, strict=True)
        ]
        return points[np.flatnonzero(np.all(near, axis=0))]

    def values(self, coordinates: Array) -> Array:
        """Turn coordinates into the inputs that a model takes."""
        return self.inputs.from_unit(levels_of(self.axes, coordinates))

    def unweighted(self, name: str, rows: int) -> Array:
        """Give coordinates whose inputs follow their own distributions, with no lean."""
        columns = zip(self.coordinates(name, rows).T, self.axes, strict=True)
        return np.column_stack([np.interp(u, axis.levels, axis.design) for u, axis in columns])

    def run(self, wanted: Mapping[tuple[str, str], int]) -> Plan[None]:
        """Bring each ``(model, stream)`` up to its wanted number of runs."""
        # Stores may hold other points after the first design, under the stream's plain name.
        return self.ledger.extend(
            wanted, lambda *rows: self.values(self.coordinates(*rows)), FIRST_DESIGN
        )

    def draw(self, chances: Array, count: int) -> NDArray[np.intp]:
        """Pick rows systematically, so that each comes up about as often as its chance says."""
        rng = stream(self.seed, "bases")
        marks = rng.permutation((np.arange(count) + rng.random()) / count)
        return np.searchsorted(np.cumsum(chances)[:-1], marks)

    def run_chosen(self, kind: str, choices: bytes, coordinates: Array) -> Plan[Array]:
        """Run the expensive model at points that depend on earlier outputs.

        A stream's name must fix its points, so it holds a checksum of the ``choices`` behind them.
        """
        key, x = (EXPENSIVE, f"{kind} {zlib.crc32(choices):08x}"), self.values(coordinates)
        yield from self.ledger.extend({key: len(x)}, lambda *_: x)
        return self.ledger.outputs(*key)
