"""Run the named groups of benchmarks, or all of them: python -m bench [group ...]"""

import argparse
import importlib
import os

GROUPS = (
    "waits",  # first, since a process reports its parent's peak of memory if that is higher
    "tensors",
    "curvature",
    "quadrature",
    "posterior",
    "growth",
    "logistic",
    "regression",
    "sampling",
    "update",
)

if __name__ == "__main__":
    # One thread for both sides, so that a ratio does not depend on the number of cores.
    for pool in ("OMP", "OPENBLAS", "NUMBA"):
        os.environ[f"{pool}_NUM_THREADS"] = "1"
    os.environ["GEOMSTATS_BACKEND"] = "autograd"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=", ".join(GROUPS))
    groups = parser.parse_args().groups or GROUPS
    if unknown := set(groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(sorted(unknown))}")
    for group in groups:
        module = importlib.import_module(f"bench.{group}")
        print(f"\n{module.__doc__}\n", flush=True)
        module.run()
