"""The student edition, as `make course` writes it."""

import re
from functools import cache
from urllib.parse import urljoin
from zipfile import ZipFile

import nbformat
import pytest

from built import (
    PAGES,
    SITE,
    article,
    html,
    is_broken,
    notebooks_in,
    pages_of,
    search_index,
    text_of,
)
from publishing.cells import tagged
from publishing.edition import HANDOUTS, ROOT, WHEEL, Edition
from publishing.folders import unpack, write_course
from publishing.reference import is_reference

NOTEBOOKS = sorted((ROOT / "chapters").glob("*.ipynb"))
STUDENT = Edition(student=True)
WORK = "01-fisher-metric.ipynb", "my-answers.ipynb"


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """Written over an earlier one in which a student has worked, by one who has an address."""
    folder = tmp_path_factory.mktemp("course")
    unpack(SITE / STUDENT.archive, folder / "notebooks")
    for name in WORK:
        (folder / "notebooks" / name).write_text("my work")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOOK_SITE", "https://example.org/with-solutions")
        patch.setenv("BOOK_REPOSITORY", "https://github.com/example/with-solutions")
        write_course(folder)
    return folder


def words(text):
    return re.findall(r"[a-z]+", text.lower())


def phrases(text):
    found = words(text)
    return set(zip(*(found[k:] for k in range(7)), strict=False))


@cache
def texts():
    """The solutions, and everything else that the book's sources say."""
    cells = [cell for path in NOTEBOOKS for cell in nbformat.read(path, 4).cells]
    solutions = [cell.source for cell in cells if "solution" in cell.metadata.get("tags", [])]
    others = [cell.source for cell in cells if "solution" not in cell.metadata.get("tags", [])]
    others += [str(cell.metadata) for cell in cells if not tagged(cell, "solution")]  # captions
    others += [
        str(output.get("text", output.get("data", {}).get("text/plain")))
        for cell in cells
        for output in cell.get("outputs", [])
    ]
    others += [path.read_text(encoding="utf-8") for path in (ROOT / "chapters").glob("*.md")]
    return solutions, " ".join(others)


def leaked(text):
    solutions, others = texts()
    return (set().union(*map(phrases, solutions)) - phrases(others)) & phrases(text)


def test_no_file_holds_a_phrase_of_a_solution(course):
    assert leaked((ROOT / "chapters" / "18-volumes.ipynb").read_text(encoding="utf-8"))
    files = [p for p in course.rglob("*") if p.suffix in {".ipynb", ".html", ".md", ".txt"}]
    (archive,) = course.rglob("*notebooks.zip")
    text = " ".join(path.read_text(encoding="utf-8") for path in files)
    text += " ".join(map(text_of, notebooks_in(archive).values()))
    text += " ".join(map(text_of, notebooks_in(SITE / STUDENT.archive).values()))
    assert not leaked(re.sub(r"\\n|<[^>]*>|[A-Za-z0-9+/]{200,}", " ", text))
    assert "Solution to" not in text
    assert "with-solutions" not in text


def handouts_in(site):
    """Every slide and sheet, and every source, wherever a site offers it."""
    files = {path.name: path.read_bytes() for path in site.rglob("*.pdf")}
    for path in (site / HANDOUTS).glob("*.zip"):
        with ZipFile(path) as archive:
            files |= {f"{path.name}/{name}": archive.read(name) for name in archive.namelist()}
    return files


def leaked_in_print(text):
    """A formula comes out of a PDF as lone letters, and unlike formulas share runs of those."""
    return {phrase for phrase in leaked(text) if sum(len(word) > 1 for word in phrase) > 1}


def test_the_handouts_have_the_problems_and_no_solution(course):
    files = handouts_in(course / "site")
    sources = {content.decode() for name, content in files.items() if name.endswith(".tex")}
    pdfs = {content for name, content in files.items() if name.endswith(".pdf")}
    printed = " ".join(page for pdf in pdfs for page in pages_of(pdf))
    assert len(sources) == len(pdfs)
    assert not leaked(" ".join(sources))
    assert not leaked_in_print(printed)
    assert "Solution." not in printed
    assert not [name for name in files if "solution" in name]
    published = {path.name for path in (SITE / HANDOUTS).glob("*.pdf")}
    solutions = {name for name in published if "solutions" in name}
    assert {name for name in files if "/" not in name} == published - solutions
    for name in solutions:  # so the search for phrases would have found any of them
        assert leaked_in_print(" ".join(pages_of((SITE / HANDOUTS / name).read_bytes()))), name


def test_the_search_index_has_no_word_that_only_a_solution_uses(course):
    solutions, others = texts()
    for pattern in ("lib/**/*.py", "chapters/*.tsv", "chapters/*.bib"):
        others += " ".join(path.read_text(encoding="utf-8") for path in ROOT.glob(pattern))
    secret = set(words(" ".join(solutions))) - set(words(others))
    passages = search_index(course / "site")
    index = " ".join(str(piece) for p in passages for line in p["lines"] for piece in line)
    assert secret
    assert "symplectic" in words(index)
    assert not secret & set(words(index))
    assert not leaked(index)


def test_a_students_work_is_kept(course):
    assert [(course / "notebooks" / name).read_text() for name in WORK] == ["my work"] * 2


def test_the_edition_is_complete_in_itself_and_says_what_it_is(course):
    site = course / "site"
    assert (course / "notebooks" / WHEEL).read_bytes() == (site / "notebooks" / WHEEL).read_bytes()
    assert article("index", site).h1.text.startswith("The Geometry of Bayes: student edition")
    for page in PAGES:
        whole = html(site / "chapters" / f"{page}.html")
        assert whole.title.text.endswith("student edition")
        if not is_reference(page):
            assert "student edition" in text_of(notebooks_in(site / STUDENT.archive)[page])
        links = {urljoin(f"chapters/{page}.html", a["href"]) for a in whole.select("a[href]")}
        assert not [link for link in links if "://" not in link and is_broken(link, site)]
        assert "repository" not in article(page, site).text
    assert article("running", site).find("a", href=f"../{STUDENT.archive}")
    for file in ("figures/index.html", STUDENT.archive, f"{HANDOUTS}/{STUDENT.handouts_archive}"):
        assert article("teaching", site).find("a", href=f"../{file}")


@pytest.mark.parametrize("page", [page for page in PAGES if not is_reference(page)])
def test_each_exercise_keeps_its_number_and_has_a_place_for_the_answer(page, course):
    numbers = [number.text for number in article(page).select(".exercise .caption-number")]
    student = article(page, course / "site")
    assert [number.text for number in student.select(".exercise .caption-number")] == numbers
    assert not student.select(".solution, .tag_self-check")
    notebook = notebooks_in(course / "site" / STUDENT.archive)[page]
    assert sum(tagged(cell, "answer") for cell in notebook.cells) == len(numbers)
