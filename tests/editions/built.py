"""The site as `make site` left it, and ways of reading it."""

import json
import re
from contextlib import contextmanager
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from threading import Thread
from unicodedata import normalize
from urllib.parse import unquote, urlsplit
from zipfile import ZipFile

import nbformat
import yaml
from bs4 import BeautifulSoup
from pypdf import PdfReader

from publishing.edition import BUILD, ROOT

SITE = BUILD / "html"
_CONTENTS = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))
_FILES = [_CONTENTS["root"], *(c["file"] for part in _CONTENTS["parts"] for c in part["chapters"])]
PAGES = [Path(file).name for file in _FILES]
CHAPTERS = [page for page in PAGES if page[0].isdigit()]
PHONE, DESK = {"width": 390, "height": 800}, {"width": 1300, "height": 900}
_SET_FORMULA = re.compile(r'<mjx-container.*?<math alttext="([^"]*)".*?</mjx-spoken>', re.DOTALL)


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    """Its address. It is a subfolder of the server's, as on GitHub Pages."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=folder.parent)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{folder.name}/"
        server.shutdown()


@cache
def html(path):
    """With each formula as its TeX, which is quicker to parse and easier to compare."""
    text = _SET_FORMULA.sub(r"\\(\1\\)", path.read_text(encoding="utf-8"))
    return BeautifulSoup(text, "html.parser")


def article(page, site=SITE):
    return html(site / "chapters" / f"{page}.html").select_one("article.bd-article")


def first_with(selector, among=CHAPTERS):
    """The first page that has such an element, and that element."""
    found = ((page, article(page).select_one(selector)) for page in among)
    return next((page, element) for page, element in found if element)


def settle(page):
    """Sections are laid out, and boxes measured, a few frames after they near the screen."""
    page.evaluate(
        """async () => {
            await document.fonts.ready;
            for (let k = 0; k < 8; k++) await new Promise(requestAnimationFrame);
        }"""
    )


def numbers_on_site(page):
    """For each anchor of an equation, statement, exercise or figure, what the page calls it."""
    found = {}
    for number in article(page).select(".caption-number, .eqno"):
        found[number.find_parent(id=True)["id"]] = number.text.strip(" #")
    return found


@cache
def _anchors(path):
    return set(re.findall(r' id="([^"]+)"', path.read_text(encoding="utf-8")))


def is_broken(link, site=SITE):
    """For a link from the site's root."""
    parts = urlsplit(link)
    path, place = site / unquote(parts.path), unquote(parts.fragment)
    return not path.is_file() or bool(place and place not in _anchors(path))


@cache
def notebooks_in(archive):
    with ZipFile(archive) as zipped:
        names = (name for name in zipped.namelist() if name.endswith(".ipynb"))
        return {Path(name).stem: nbformat.reads(zipped.read(name).decode(), 4) for name in names}


def pages_of(pdf):
    """The text of each page of a PDF, which is given as its bytes."""
    return [normalize("NFKC", page.extract_text()) for page in PdfReader(BytesIO(pdf)).pages]


def search_index(site):
    script = (site / "searchindex.js").read_text(encoding="utf-8")
    return json.loads(script.removeprefix("const PASSAGES = ").removesuffix(";"))


def text_of(notebook):
    return "\n\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
