"""Where to start looking for a maximum, when the reader has given no hint."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from bayesgeom._core.reading import Array
from bayesgeom._numerics.objectives import Objective
from bayesgeom.errors import NotConverged
from bayesgeom.models.model import Model

HILLTOPS, OTHERS = 12, 20


def starting_points(model: Model, objective: Objective, rows: Array | None) -> Array:
    """The most promising of many seeded guesses: the tops of separate hills, then a spread."""
    guesses = _guesses(model, rows)
    with np.errstate(all="ignore"):
        heights = objective.trusted(guesses)[0]
        order = np.argsort(-np.where(heights < np.inf, heights, -np.inf), kind="stable")
        if not len(order := order[: np.isfinite(heights).sum()]):
            raise NotConverged("the likelihood could not be evaluated at any starting point")
        guesses, heights = guesses[order], heights[order]
        # A guess is on a hill of its own if the way to its nearest higher neighbour goes down.
        distances = cdist(*[rankdata(guesses, axis=0)] * 2)
        distances[np.triu_indices(len(guesses))] = np.inf
        between = objective.trusted((guesses + guesses[distances.argmin(axis=1)]) / 2)[0]
    hilltops = np.flatnonzero(~(between >= heights - 1e-9))[:HILLTOPS]
    spread = np.geomspace(1, max(1, 0.6 * len(order)), OTHERS).round().astype(int) - 1
    return guesses[list(dict.fromkeys([0, *hilltops, *spread]))]


def _guesses(model: Model, rows: Array | None) -> Array:
    """The region's survey, and copies of it with the data's locations and scales put in."""
    region, rng = model.region, np.random.default_rng(3)
    guesses = np.resize(region.survey[:400], (1200, model.dimension))
    with np.errstate(all="ignore"):
        pool = np.array(list(_summaries(rows))) if rows is not None else np.zeros(0)
    for column, span in zip(guesses[400:].T, region.spans, strict=True):
        options = pool[(span.lower < pool) & (pool < span.upper)]
        if len(options):
            chosen = rng.random(len(column)) < (0.3 if all(span.bounded) else 0.8)
            column[chosen] = rng.choice(options, chosen.sum())
    return np.unique(guesses[region.contains(guesses)], axis=0)


def _summaries(rows: Array) -> Iterator[float]:
    for column in rows.T:
        for values in [column, np.log(column)] if (column > 0).all() else [column]:
            places = np.quantile(values, np.linspace(0, 1, 21), method="nearest")
            mean, spread, quartiles = values.mean(), values.std(), places[15] - places[5]
            scales = [spread, spread**2, quartiles, mean, mean / spread**2, (mean / spread) ** 2]
            yield from places
            yield from np.tile([*scales, *(1 / np.array(scales)), -mean, -1 / scales[1]], 2)
