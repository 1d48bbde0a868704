"""Remove what was built in _build. A notebook that somebody has changed or added there stays."""

import shutil
from pathlib import Path

from publishing.delivery import RECORD, deliver

BY_PRODUCTS = (
    ".doctrees",
    "catalogue",
    "handouts",
    "jupyter_execute",
    "latex",
    "preview",
    "projector",
)


def clean(build: Path) -> None:
    for name in BY_PRODUCTS:
        shutil.rmtree(build / name, ignore_errors=True)
    site = build / "html"
    workplaces = {record.parent for record in site.rglob(RECORD)}
    for folder in workplaces:
        deliver({}, folder)
    workplaces |= {notebook.parent for notebook in site.rglob("*.ipynb")}
    # Backwards, so that a folder comes after what it holds.
    for path in [*sorted(site.rglob("*"), reverse=True), site, build]:
        if path.is_file() and workplaces.isdisjoint(path.parents):
            path.unlink()
        elif path.is_dir() and not any(path.iterdir()):
            path.rmdir()
    if build.exists():
        print(f"{build} stays, for the files in it that are not the build's own.")


if __name__ == "__main__":
    clean(Path(__file__).resolve().parent.parent / "_build")
