"""PyMC's side of `sampling`. Prints the seconds that it needs, and the means."""

import json
import sys
from time import perf_counter

import arviz as az
import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bench.sampling import problem

TUNE, DRAWS, NEEDED = 1000, 5000, 1 / 0.02**2


def main(name: str) -> None:
    (design, y), start = problem(name), perf_counter()
    with pm.Model():
        linear = design @ pm.Flat("beta", shape=design.shape[1])
        if name == "logistic":
            weights = pt.sigmoid(linear) * pt.sigmoid(-linear)
            pm.Potential("prior", pt.log(pt.linalg.det(design.T * weights @ design)) / 2)
            pm.Bernoulli("y", logit_p=linear, observed=y)
        else:
            sigma = pm.HalfFlat("sigma")
            pm.Potential("prior", -(design.shape[1] + 1) * pt.log(sigma))
            pm.Normal("y", linear, sigma, observed=y)
        quiet = {"progressbar": False, "compute_convergence_checks": False}
        trace = pm.sample(DRAWS, tune=TUNE, chains=1, random_seed=0, **quiet)
    seconds, table = perf_counter() - start, az.summary(trace, round_to="none")
    # PyMC is charged only for as many draws as bring its worst mean to the goal.
    drawing = float(trace.sample_stats["perf_counter_diff"].sum())
    worth = np.min((table["sd"] / table["mcse_mean"]) ** 2)
    print(json.dumps([seconds + drawing * (NEEDED / worth - 1), table["mean"].tolist()]))


if __name__ == "__main__":
    main(sys.argv[1])
