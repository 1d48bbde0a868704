"""The slides and the problem sheets, compared with the site's pages."""

import re
import subprocess
from zipfile import ZipFile

import pytest

from built import CHAPTERS, PAGES, SITE, article, numbers_on_site, pages_of
from publishing import latex
from publishing.edition import HANDOUTS, Edition
from publishing.typesetting import Document, DoesNotFit, typeset

FOLDER = SITE / HANDOUTS
LESSONS = [*CHAPTERS, "primer", "primer-bayes"]
each_deck = pytest.mark.parametrize("page", LESSONS)


def source_of(page):
    with ZipFile(FOLDER / f"{page}.zip") as archive:
        return archive.read(f"{page}/{page}.tex").decode()


def bare(tex):
    """Without the spacing and punctuation in which a slide may differ from a page."""
    return re.sub(r"\\qquad|\\formula|\\\(|\\\)|[\s{}.,;]", "", tex)


def test_the_teaching_page_links_to_each_file_and_the_archive_holds_each_pdf():
    links = {link["href"] for link in article("teaching").select(f"a[href*='{HANDOUTS}/']")}
    assert links == {f"../{HANDOUTS}/{path.name}" for path in FOLDER.iterdir()}
    with ZipFile(FOLDER / Edition().handouts_archive) as archive:
        names = {name.rpartition("/")[2] for name in archive.namelist()}
    for pdf in FOLDER.glob("*.pdf"):
        assert {pdf.name, pdf.with_suffix(".tex").name} <= names


@each_deck
def test_a_deck_has_its_title_a_question_and_a_page_for_each_frame(page):
    slides, source = pages_of((FOLDER / f"{page}.pdf").read_bytes()), source_of(page)
    title = re.sub(r"^[\d.]+ ", "", article(page).h1.text.rstrip("#"))
    assert re.sub(r"\W", "", title) in re.sub(r"\W", "", slides[0])
    assert any("A question for the room" in slide for slide in slides)
    frames = source.split(r"\begin{frame}")[1:]
    presses = (max(frame.count(r"\bookpicture"), 1 + frame.count(r"\answer")) for frame in frames)
    assert len(slides) == 1 + sum(presses)
    assert "??" not in "".join(slides)


@pytest.fixture(scope="module")
def displays():
    """The TeX of each numbered display of the site, by its number."""
    numbers = (number for page in PAGES for number in article(page).select(".eqno"))
    return {n.text.strip(" #()"): n.find_parent(id=True).text for n in numbers}


@each_deck
def test_a_deck_has_the_books_numbers_and_formulas(page, displays):
    source = source_of(page)
    for number, tex in re.findall(
        r"\\begin\{display\}\{([^}]+)\}(.+?)\\end\{display", source, re.S
    ):
        assert bare(tex) in bare(displays[number]), number
    numbered = re.findall(r"\\(?:begin\{statement\}|figure\w+)\{(\w+ (\w+)\.\d+)", source)
    assert numbered
    pages = {p[:2].lstrip("0") or "0": p for p in CHAPTERS} | {"P": "primer", "B": "primer-bayes"}
    for name, chapter in numbered:
        assert name in numbers_on_site(pages[chapter]).values()


def test_a_lecturer_can_edit_a_deck_and_typeset_it_with_its_notes(tmp_path):
    page = "14-canonical-update"
    ZipFile(FOLDER / f"{page}.zip").extractall(tmp_path)
    edited = source_of(page).replace(r"\titleframe", r"\setbeameroption{show notes}\titleframe")
    (tmp_path / page / "mine.tex").write_text(edited, encoding="utf-8")
    command = ["pdflatex", "-interaction=batchmode", "-halt-on-error", "mine"]
    subprocess.run(command, cwd=tmp_path / page, check=True, capture_output=True)
    assert "standard deviations out" in " ".join(
        " ".join(pages_of((tmp_path / page / "mine.pdf").read_bytes())).split()
    )


@pytest.mark.parametrize("course", [1, 2])
def test_each_week_has_the_exercises_of_its_plan_and_then_their_solutions(course):
    plan = article("teaching").select("section[id$=-weeks]")[course - 1]
    problems, solutions = (line.select("a") for line in plan.select(".handouts p"))
    for week, *sheets in zip(plan.select("tbody tr"), problems, solutions, strict=True):
        number, _, homework, _ = week.select("td")
        wanted = [link.text for link in homework.select("a")]
        for sheet, solved in zip(sheets, (0, len(wanted)), strict=True):
            text = "\n".join(pages_of((SITE / "chapters" / sheet["href"]).read_bytes()))
            assert f"Week {number.text}:" in text
            assert re.findall(r"^Exercise (\w+\.\d+)\. ", text, re.MULTILINE) == wanted
            assert text.count("Solution.") == solved
            assert not re.search(r"judge_|\?\?|:::", text)


@pytest.mark.parametrize(
    ("title", "words", "complaint"),
    [
        ("Tall", "A sentence that goes on. " * 60, r"Tall: [\d.]+ pt too high"),
        ("A very long title " * 5, "Few words.", "pt too wide"),
        ("Wide", f"$${'a + ' * 40} b$$", "Wide: a formula would have to be too small"),
        ("Unknown", "A 龍.", "Unicode character"),
    ],
)
def test_a_slide_that_does_not_fit_fails_the_build_every_time(title, words, complaint, tmp_path):
    body = latex.environment("words", latex.from_markdown(words))
    document = latex.environment("document", latex.environment("frame", body, title))
    tex = f"\\documentclass[aspectratio=169, 14pt]{{beamer}}\\usepackage{{bayesslides}}\n{document}"
    for _ in range(2):
        with pytest.raises(DoesNotFit, match=complaint):
            typeset(Document("trial", tex, "bayesslides", {}), tmp_path)
