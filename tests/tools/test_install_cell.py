"""A plain notebook's first cell, run with the real pip in empty environments and with no index.

To be quick, the wheels hold only a version. tests/editions/test_install.py installs the real one.
"""

import ast
import os
import socket
import subprocess
import sys
import sysconfig
import venv
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path
from threading import Thread
from zipfile import ZipFile

import pytest

from environment import interpreter
from publishing.edition import NOTEBOOKS, WHEEL, Edition
from publishing.plain_notebooks import _install_cell

VERSION = WHEEL.split("-")[1]
OLDER = "0.0.9"
# It would come first if versions were compared as text.
NEWER = f"{VERSION.split('.')[0]}.100.0"
NEXT_CELL = "import bayesgeom, matplotlib; print('running on', bayesgeom.__version__)"


def write_wheel(path, name="bayesgeom", version=VERSION):
    about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    if name == "bayesgeom":
        about += "Provides-Extra: book\nRequires-Dist: matplotlib; extra == 'book'\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    with ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}/__init__.py", f"__version__ = {version!r}")
        records = f"{name}-{version}.dist-info"
        wheel.writestr(f"{records}/METADATA", about)
        wheel.writestr(f"{records}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        files = [*wheel.namelist(), f"{records}/RECORD"]  # or pip would leave the folder behind
        wheel.writestr(f"{records}/RECORD", "\n".join(f"{file},," for file in files))
    return path


class Reader:
    """A new environment, which borrows our pip, and a folder for the notebook."""

    def __init__(self, home):
        self.home, self.folder = home, home / "my notebooks"
        self.folder.mkdir()
        venv.create(home / "env", symlinks=True)
        self.python = interpreter(home / "env")
        self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": home / "env"}))
        (home / "borrowed").mkdir()
        (home / "borrowed" / "pip").symlink_to(Path(find_spec("pip").origin).parent)
        write_wheel(home / "index" / "matplotlib-1-py3-none-any.whl", "matplotlib", "1")
        self.variables = {
            "HOME": str(home),
            "PYTHONPATH": str(home / "borrowed"),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(home / "index"),
            "PIP_RETRIES": "0",
        }

    def has(self, **versions):
        for name, version in versions.items():
            with ZipFile(write_wheel(self.home / "unpacked.whl", name, version)) as wheel:
                wheel.extractall(self.packages)

    def run(self, site="", before=""):
        """One kernel's life: the code `before`, the first cell, and a cell that needs it."""
        script = "\n".join([before, _install_cell(Edition(site=site)).source, NEXT_CELL])
        command = [self.python, "-c", script]
        return subprocess.run(
            command, cwd=self.folder, env=self.variables, capture_output=True, text=True
        )

    def refusal(self, site="", before=""):
        message = self.run(site, before).stderr.partition("\nImportError: ")[2]
        assert message
        return message


@pytest.fixture
def reader(tmp_path):
    return Reader(tmp_path)


@pytest.fixture
def site(tmp_path):
    """The address of the folder `site`."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_it_is_silent_if_nothing_is_needed(reader):
    reader.has(bayesgeom=VERSION, matplotlib="1")
    assert reader.run(before="import bayesgeom").stdout == f"running on {VERSION}\n"


@pytest.mark.parametrize("ending", [".whl", " (1).whl"])
def test_a_wheel_beside_the_notebook_is_found_even_if_a_browser_renamed_it(reader, ending):
    wheel = write_wheel(reader.folder / WHEEL.replace(".whl", ending))
    assert reader.run().stdout.endswith(f"running on {VERSION}\n")
    assert list(reader.folder.iterdir()) == [wheel]


def test_another_versions_wheel_is_not_taken(reader):
    write_wheel(reader.folder / WHEEL.replace(VERSION, OLDER), version=OLDER)
    assert reader.refusal().startswith(f"Put {WHEEL} in this notebook's folder")


def test_an_older_library_is_replaced_from_the_site(reader, site):
    reader.has(bayesgeom=OLDER, matplotlib="1")
    write_wheel(reader.home / "site" / NOTEBOOKS / WHEEL)
    assert reader.run(site).stdout.endswith(f"running on {VERSION}\n")


@pytest.mark.parametrize("before", ["", "del bayesgeom.__version__"], ids=["0.2", "0.1"])
@pytest.mark.parametrize("on_disk", [OLDER, VERSION])
def test_an_older_library_that_is_imported_needs_a_restart(reader, on_disk, before):
    reader.has(bayesgeom=on_disk, matplotlib="1")
    imported = f"import bayesgeom; bayesgeom.__version__ = {OLDER!r}; {before}"
    assert "restart the kernel" in reader.refusal(before=imported)


def test_a_newer_library_is_kept_and_is_given_what_it_lacks(reader):
    reader.has(bayesgeom=NEWER)
    write_wheel(reader.folder / WHEEL)
    printed = reader.run().stdout
    assert f"This notebook is for bayesgeom {VERSION}, and you have {NEWER}." in printed
    assert printed.endswith(f"running on {NEWER}\n")


def test_a_wheel_that_the_site_no_longer_has(reader, site):
    assert reader.refusal(site) == f"{site} no longer has {WHEEL}. Download this notebook again.\n"


def test_a_dead_address(reader):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        message = reader.refusal(f"http://127.0.0.1:{deaf.getsockname()[1]}/")
    assert message.startswith("pip failed")
    assert "Connection refused" in message


def test_no_pip(reader):
    write_wheel(reader.folder / WHEEL)
    del reader.variables["PYTHONPATH"]
    message = reader.refusal()
    assert "No module named pip" in message
    assert "Running the notebooks" in message


def test_a_python_that_its_system_manages(reader):
    """PEP 668 spares virtual environments, so this is a copy of Python itself, made of links."""
    original = Path(sysconfig.get_path("stdlib"))
    copy = reader.home / "system" / original.relative_to(sys.base_prefix)
    copy.mkdir(parents=True)
    for path in original.iterdir():
        if path.name not in ("site-packages", "EXTERNALLY-MANAGED"):
            (copy / path.name).symlink_to(path)
    (copy / "EXTERNALLY-MANAGED").write_text("[externally-managed]\n")
    reader.python = Path(sys.executable).resolve()
    reader.variables["PYTHONHOME"] = str(reader.home / "system")
    write_wheel(reader.folder / WHEEL)
    assert "externally-managed-environment" in reader.refusal()


def test_an_old_python_can_read_the_cell_and_is_refused(reader):
    cell = _install_cell(Edition()).source
    ast.parse(cell, feature_version=(3, 6))
    old = "import sys; sys.version_info, sys.version = (3, 10, 4), '3.10.4 (main)'"
    assert "needs Python 3.11 or later, and this is 3.10.4" in reader.refusal(before=old)
