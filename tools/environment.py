"""Make .venv, with the pinned packages, for the Python that runs this script.

It does nothing if .venv is up to date. It must run on the Pythons that it refuses.
"""

from __future__ import annotations

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OLDEST, NEWEST = (3, 11), (3, 14)  # the pinned packages have wheels for these
# The same in an interpreter and in every environment that is made from it.
_IDENTITY = "import os, sys; print(sys.version, os.path.realpath(sys.base_prefix))"


def require_supported(version: tuple[int, int]) -> None:
    if not OLDEST <= version <= NEWEST:
        oldest, newest, found = (".".join(map(str, v)) for v in (OLDEST, NEWEST, version))
        sys.exit(
            f"The book needs Python {oldest} to {newest}, and this is {found}. Name another, "
            f"as in: make PYTHON=python{newest}, or on Windows: py -{newest} tools/environment.py"
        )


def interpreter(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def identity(python: Path | str) -> bytes | None:
    """None if it is missing or no longer runs."""
    try:
        return subprocess.check_output([str(python), "-c", _IDENTITY], stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return None


def create(folder: Path) -> None:
    """Packages compiled for one interpreter break another, so a change starts afresh."""
    if identity(interpreter(folder)) != identity(sys.executable):
        print(f"Making {folder.name} for Python {sys.version.split()[0]}", flush=True)
        venv.create(folder, clear=True, symlinks=os.name != "nt", with_pip=True)


def install(folder: Path, requirements: Path) -> None:
    stamp, python = folder / "installed", str(interpreter(folder))
    wanted = requirements.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing {requirements.name} into {folder.name}", flush=True)
    pip = [python, "-m", "pip", "install", "--quiet", "-r", str(requirements)]
    if subprocess.call(pip, cwd=ROOT):
        sys.exit("The installation failed; pip's reason is above.")
    # matplotlib announces its font cache on first import; that must not land in a notebook.
    subprocess.call([python, "-c", "import matplotlib.pyplot"], stderr=subprocess.DEVNULL)
    stamp.write_bytes(wanted)


def main(requirements: str = "requirements.txt", folder: str = ".venv") -> None:
    require_supported(sys.version_info[:2])
    create(ROOT / folder)
    install(ROOT / folder, ROOT / requirements)


if __name__ == "__main__":
    main(*sys.argv[1:])
