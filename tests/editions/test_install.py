"""From the served site alone to a running chapter, each time in a new environment."""

import json
import os
import shlex
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlretrieve
from zipfile import ZipFile

import nbformat
import pytest
from playwright.sync_api import expect

from built import is_broken, text_of
from publishing.edition import NOTEBOOKS, ROOT, WHEEL

ALONE = "import bayesgeom as bg; print(bg.__file__, bg.mle(bg.families.poisson(), [1, 4]).value)"
PINS = [x for x in (ROOT / "requirements.txt").read_text(encoding="utf-8").split("\n") if "==" in x]
MINUTES = 60_000


class Computer:
    """A reader's, with Python and nothing of ours. Only the versions are held to the book's."""

    def __init__(self, home):
        self.home = home
        self.pins = home / "pins.txt"
        self.pins.write_text("\n".join(PINS))
        ours = "PYTHON", "VIRTUAL_ENV", "JUPYTER"
        self.variables = {k: v for k, v in os.environ.items() if not k.startswith(ours)} | {
            "PATH": os.pathsep.join([str(Path(sys.base_prefix, "bin")), os.defpath]),
            "PIP_CONSTRAINT": str(self.pins),
            "JUPYTER_CONFIG_DIR": str(home),
            "JUPYTER_DATA_DIR": str(home),
            "IPYTHONDIR": str(home),
        }

    def attempt(self, command, folder=""):
        words, place = shlex.split(command), self.home / folder
        return subprocess.run(words, cwd=place, env=self.variables, capture_output=True, text=True)

    def run(self, command, folder=""):
        done = self.attempt(command, folder)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@pytest.fixture
def computer(tmp_path):
    return Computer(tmp_path)


def download(page, words, folder):
    with page.expect_download() as started:
        page.get_by_role("link", name=words).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def lab_on_a_free_port(home):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "ServerApp": {"ip": "127.0.0.1", "port": port, "port_retries": 0, "allow_root": True},
        "IdentityProvider": {"token": "reader"},
        "LabApp": {
            "open_browser": False,
            "news_url": None,
            "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
            "extension_manager": "readonly",
        },
    }
    (home / "jupyter_lab_config.json").write_text(json.dumps(settings))
    return port


def wait_until(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(1)


def test_the_sites_own_instructions_run_the_tour_in_jupyterlab(browser, site, computer):
    page = browser.new_page(viewport={"width": 1300, "height": 900})
    page.goto(site)
    page.get_by_role("link", name="Run the notebooks").click()
    with ZipFile(download(page, "the archive of notebooks", computer.home)) as archive:
        archive.extractall(computer.home)
        folder = computer.home / Path(archive.namelist()[0]).parent
    *preparations, launch = page.locator(".highlight-sh pre").first.inner_text().strip().split("\n")
    for command in preparations:
        computer.run(command, folder)
    assert computer.attempt(".venv/bin/python -c 'import bayesgeom'", folder).returncode

    # With no stored outputs, so that whatever appears has been computed.
    tour = nbformat.read(path := folder / launch.split()[-1], 4)
    ticks = nbformat.writes(tour).count("✓ Checked")
    for cell in tour.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    nbformat.write(tour, path)

    def finished():
        page.keyboard.press("Control+s")
        saved = nbformat.read(path, 4)
        code = [cell for cell in saved.cells if cell.cell_type == "code"]
        assert not [out for cell in code for out in cell.outputs if out.output_type == "error"]
        return all(cell.execution_count for cell in code)

    port = lab_on_a_free_port(computer.home)
    with subprocess.Popen(shlex.split(launch), cwd=folder, env=computer.variables) as lab:
        try:
            wait_until(lambda: list((computer.home / "runtime").glob("jpserver-*.json")), 60)
            page.goto(f"http://127.0.0.1:{port}/lab/tree/{path.name}?token=reader")
            expect(page.locator(".jp-Notebook h1")).to_contain_text("tour", timeout=2 * MINUTES)
            expect(page.get_by_text("| Idle")).to_be_visible(timeout=2 * MINUTES)
            page.get_by_role("menuitem", name="Run", exact=True).click()
            page.get_by_text("Run All Cells", exact=True).click()
            wait_until(finished, 600)
            slider = page.locator(".bg-slider")
            page.locator(".jp-Cell", has=slider).evaluate("cell => cell.scrollIntoView()")
            control, frames = slider.locator("input"), slider.locator("img")
            # JupyterLab has shortcuts of its own on these keys.
            keys = {"Home": 0, "ArrowRight": 1, "ArrowUp": 2, "ArrowLeft": 1, "ArrowDown": 0}
            control.click()
            for key, frame in (keys | {"End": -1}).items():
                page.keyboard.press(key)
                expect(frames.nth(frame)).to_be_visible()
        finally:
            page.close()
            lab.terminate()
    assert path.read_text(encoding="utf-8").count("✓ Checked") == ticks > 0


def test_a_chapter_downloaded_alone_fetches_the_library_and_leaves_colabs_ipython(
    browser, site, computer
):
    page = browser.new_page()
    page.goto(f"{site}chapters/17-any-likelihood.html")
    path = download(page, "Download this notebook", computer.home)
    addresses = [
        x.partition(")")[0] for x in text_of(nbformat.read(path, 4)).split(f"]({site}")[1:]
    ]
    assert addresses
    assert not list(filter(is_broken, addresses))

    computer.pins.write_text("\n".join(pin for pin in PINS if not pin.startswith("ipy")))
    computer.run("python3 -m venv .venv")
    computer.run(".venv/bin/pip install ipython==7.34.0 ipykernel==6.17.1 nbclient")

    # Fetched by another means, it knows no address, and must say what to do.
    urlretrieve(urljoin(site, f"{NOTEBOOKS}/{path.name}"), computer.home / "bare.ipynb")
    assert f"Put {WHEEL} in this" in computer.attempt(".venv/bin/jupyter-execute bare.ipynb").stderr

    computer.run(f".venv/bin/jupyter-execute --timeout 600 {path.name}")
    assert "ipython==7.34.0" in computer.run(".venv/bin/pip freeze")


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_the_library_works_with_only_its_declared_dependencies(route, site, computer):
    source = f"{site}{NOTEBOOKS}/{WHEEL}" if route == "wheel" else f"git+{ROOT.as_uri()}"
    computer.run("python3 -m venv .venv")
    computer.run(f".venv/bin/pip install {source}")
    place, estimate = computer.run(f".venv/bin/python -c '{ALONE}'").rsplit(maxsplit=1)
    assert Path(place).is_relative_to(computer.home)
    assert estimate == "[2.5]"
    assert Path(place).with_name("py.typed").exists()
