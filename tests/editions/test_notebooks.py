"""The plain notebooks: ordinary Markdown, the site's numbers, links that land, code that runs."""

import re
import sys
from copy import deepcopy

import nbformat
import pytest

from built import PAGES, SITE, article, is_broken, notebooks_in, numbers_on_site, text_of
from publishing.building import build, copy_sources
from publishing.cells import read_page, shown, tagged
from publishing.edition import COLAB_BRANCH, ROOT, Edition
from publishing.kernels import execute
from publishing.plain_notebooks import CHECK_NOTE
from publishing.projector import executed_cells
from publishing.reference import is_reference

FULL, STUDENT = SITE / Edition().archive, SITE / Edition(student=True).archive
MYST = re.compile(
    r"^[> ]*:::|^[> ]*:[\w-]+:|\{[\w:-]+\}`|```\{|\$\$ \([\w-]+\)"
    r"|\]\(site:|\]\([^):]*\.md\b|^\(\S+\)=",
    re.MULTILINE,
)
# What the first cell installs, and what comes with that.
INSTALLED = {
    "bayesgeom",
    "IPython",
    "matplotlib",
    "mpl_toolkits",
    "mpmath",
    "numpy",
    "scipy",
    "sympy",
}
WITH_NOTEBOOKS = [page for page in PAGES if not is_reference(page)]
each_page = pytest.mark.parametrize("page", WITH_NOTEBOOKS)


def links(notebook):
    """Each link's words and address."""
    prose = re.sub(r"```.*?```|`.*?`|\$\$.*?\$\$|\$.*?\$", "", text_of(notebook), flags=re.DOTALL)
    return re.findall(r"\[([^\[\]]*)\]\((?!data:)([^)]+)\)", prose)


def code(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


@each_page
def test_no_markup_is_left_unresolved(page):
    single = nbformat.read(SITE / "notebooks" / f"{page}.ipynb", 4)
    for notebook in (single, notebooks_in(FULL)[page], notebooks_in(STUDENT)[page]):
        nbformat.validate(notebook)
        outputs = [text for cell in notebook.cells for text in shown(cell, "text/markdown")]
        assert MYST.findall("\n".join([text_of(notebook), *outputs])) == []


def test_the_detector_sees_each_kind_of_markup():
    for markup in (":::{exercise}", "> :label: a", "by {eq}`a`", "$$ (eq-a)", "[a](api.md#b)"):
        assert MYST.search(markup)


@each_page
def test_the_numbers_are_the_sites(page):
    text = text_of(notebooks_in(FULL)[page])
    for anchor, number in numbers_on_site(page).items():
        after = text.partition(f'<a id="{anchor}"></a>')[2]
        if number.startswith("("):
            assert re.search(r"\\tag\{(.*?)\}", after)[1] == number.strip("()")
        else:
            assert re.match(rf"\*\*{re.escape(number)}(\.| \()(?!\d)", after)
    sections = [number.text for number in article(page).select(".section-number")]
    assert re.findall(r"^#+ ([\d.]+\. )", text, re.MULTILINE) == sections
    # Each reference reads as on the site, citations included.
    on_site = {link.text for link in article(page).select("a.reference.internal")}
    numbered = {w for w in on_site if re.fullmatch(r"\(?(\w+ )?\w*\.?\d+\)?", w)}
    assert numbered <= {words for words, _ in links(notebooks_in(FULL)[page])}


@each_page
@pytest.mark.parametrize("archive", [FULL, STUDENT], ids=["full", "student"])
def test_every_link_lands(page, archive):
    notebooks = notebooks_in(archive)
    for _, address in links(notebooks[page]):
        file, _, place = address.partition("#")
        if not file:
            assert f'<a id="{place}">' in text_of(notebooks[page])
        elif "://" not in file:
            cells = notebooks[file.removesuffix(".ipynb")].cells
            assert place in {"", *(f"cell-id={cell.id}" for cell in cells)}


@each_page
def test_solutions_are_folded_and_never_run_and_sliders_say_what_they_need(page):
    notebook, site = notebooks_in(FULL)[page], article(page)
    folded = [cell.source for cell in notebook.cells if cell.source.startswith("<details>")]
    assert len(folded) == len(site.select(".exercise"))
    assert all(solution.endswith("</details>") for solution in folded)
    for cell in read_page(next((ROOT / "chapters").glob(f"{page}.*"))).cells:
        if tagged(cell, "solution") and cell.cell_type == "code":
            assert cell.source in "".join(folded)
    assert code(notebook) == code(notebooks_in(STUDENT)[page])
    assert text_of(notebook).count("run its cell first") == len(site.select(".bg-slider"))


@each_page
def test_a_notebook_runs_unanswered_alone_in_an_empty_folder(page):
    """`make site` ran it so, to draw its figures. Here that is shown to be the reader's code."""
    cells = code(notebooks_in(FULL)[page])
    imported = re.findall(r"^\s*(?:import|from) (\w+)", "\n".join(cells), re.MULTILINE)
    assert set(imported) <= INSTALLED | sys.stdlib_module_names
    assert cells[:1] in ([], code(notebooks_in(FULL)["00-tour"])[:1])
    executed = executed_cells(next((ROOT / "chapters").glob(f"{page}.*")))
    assert [source.removeprefix(f"{CHECK_NOTE}\n") for source in cells[1:]] == [
        cell.source for cell in executed
    ]
    assert [cell.execution_count for cell in executed] == list(range(2, len(executed) + 2))
    answers = [cell for cell in executed if tagged(cell, "answer")]
    assert all(cell.outputs[-1].text.startswith("No answer yet.") for cell in answers)


def test_the_first_cell_does_nothing_where_the_library_is_installed(tmp_path):
    notebook = deepcopy(notebooks_in(FULL)["00-tour"])
    del notebook.cells[1:]
    assert "pip_install(" in notebook.cells[0].source
    execute(notebook, tmp_path)
    assert notebook.cells[0].outputs == []


def test_the_concordance_has_every_statement_without_the_chapters_beside_it():
    statements = (ROOT / "chapters" / "statements.tsv").read_text(encoding="utf-8").splitlines()
    tables = text_of(notebooks_in(FULL)["concordance"]).partition("## A Japanese")[0]
    rows = re.findall(r"^\|.*\.ipynb", tables, re.MULTILINE)
    assert len(rows) == len(statements) - 1


def test_a_site_that_knows_its_address_links_to_the_repository_and_to_colab(tmp_path):
    edition = Edition(
        site="https://example.org/book/", repository="https://github.com/example/book"
    )
    site = build(edition, source=copy_sources(tmp_path))
    assert article("index", site).find("a", href=edition.repository)
    assert article("17-any-likelihood", site).find("a", string="Open it in Colab")["href"] == (
        "https://colab.research.google.com/github/example/book/"
        f"blob/{COLAB_BRANCH}/17-any-likelihood.ipynb"
    )
    assert "Colab" not in article("17-any-likelihood").text + article("running").text
    for page in WITH_NOTEBOOKS:
        notebook = nbformat.read(site / "notebooks" / f"{page}.ipynb", 4)
        assert not code(notebook) or f'SITE = "{edition.site}"' in notebook.cells[0].source
        for _, address in links(notebook):
            assert address.startswith("https://")
            if address.startswith(edition.site):
                assert not is_broken(address.removeprefix(edition.site), site)
