"""The library as a wheel."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from publishing.edition import ROOT, WHEEL


def build_wheel() -> bytes:
    # From a copy, so that no stale build folder can supply a file that the package has lost.
    with TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "lib", Path(folder, "lib"), ignore=_BY_PRODUCTS)
        for name in ("pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(ROOT / name, folder)
        offline = ["--no-deps", "--no-index", "--no-build-isolation"]
        pip = [sys.executable, "-m", "pip", "wheel", "--quiet", *offline, "."]
        subprocess.run(pip, cwd=folder, check=True)
        return Path(folder, WHEEL).read_bytes()


_BY_PRODUCTS = shutil.ignore_patterns("*.egg-info", "__pycache__")
