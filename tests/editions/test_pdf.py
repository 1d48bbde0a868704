"""The PDF that the site offers."""

import re
from functools import cache

import pytest
from pypdf import PdfReader

from built import PAGES, SITE, article, numbers_on_site
from publishing.edition import BUILD, NAME, PDF


@cache
def pdf():
    return PdfReader(SITE / PDF)


@cache
def sheets():
    """The text of each page, without the spaces, which extraction only guesses."""
    return [squeezed(page.extract_text()) for page in pdf().pages]


def squeezed(text):
    return "".join(text.split())


def sheet_with(pattern):
    (found,) = (k for k, text in enumerate(sheets()) if re.search(pattern, text))
    return found


def linked_from(sheet):
    links = (link.get_object().get("/A", {}) for link in pdf().pages[sheet].get("/Annots", []))
    places = (pdf().named_destinations[link["/D"]] for link in links if "/D" in link)
    return set(map(pdf().get_destination_page_number, places))


@cache
def labels():
    """The number that LaTeX gave to each label."""
    record = (BUILD / "latex" / f"{NAME}.aux").read_text(encoding="utf-8")
    return dict(re.findall(r"\\newlabel\{([^}]*)\}\{\{+([^{}]*)\}", record))


@pytest.mark.parametrize("page", PAGES)
def test_the_numbers_are_the_sites(page):
    text = "".join(sheets())
    for anchor, number in numbers_on_site(page).items():
        if number.startswith("("):
            label = f"equation:chapters/{page}:{anchor.removeprefix('equation-')}"
            assert f"({labels()[label]})" == number
        elif number.startswith("Figure"):
            assert f"Figure {labels()[f'chapters/{page}:{anchor}']}" == number
        else:
            title = article(page).find(id=anchor).select_one(".admonition-title").text
            opening = re.match(r"[ (]*([A-Za-z]*)", title.removeprefix(number))[1][:1]
            assert re.search(rf"{re.escape(squeezed(number))}[.(]?{opening}", text), number
    for number in article(page).select("h2 > .section-number"):
        assert f"chapters/{page}:{number.find_parent('section')['id']}" in labels()
        assert (
            labels()[f"chapters/{page}:{number.find_parent('section')['id']}"] + ". " == number.text
        )
    assert not re.search(r"(Theorem|Proposition|Lemma|Definition|Exercise)\d+\.\d+\.\d\(", text)


def test_each_solution_is_at_the_back_and_linked_both_ways():
    numbers = [n for page in PAGES for n in numbers_on_site(page).values() if "Exercise" in n]
    assert numbers
    back = sheet_with("^Solutionstotheexercises.*SolutiontoExercise")
    for number in map(re.escape, map(squeezed, numbers)):
        heading = rf"(?<!Solutionto){number}\..{{1,70}}?★Solutiononpage"
        exercise, solution = sheet_with(heading), sheet_with(f"Solutionto{number}Exerciseonpage")
        assert exercise < back <= solution
        assert solution in linked_from(exercise)
        assert exercise in linked_from(solution)
        assert re.search(heading + pdf().page_labels[solution], sheets()[exercise])


def test_a_proof_is_running_text_with_a_mark_at_its_end():
    proofs = sum(len(article(page).select(".argument")) for page in PAGES)
    text = "".join(sheets())
    assert text.count("Proof.") == text.count("□") == proofs > 0
    assert "{sphinxadmonition}" not in (BUILD / "latex" / f"{NAME}.tex").read_text(encoding="utf-8")


def test_nothing_is_printed_that_needs_a_screen():
    text = "".join(sheets()[: sheet_with("^Runningthenotebooks.*Everychapter")])
    for words in ("No answer yet", "Download this notebook", "folded beneath", "= None\njudge"):
        assert squeezed(words) not in text
    for slider in (slider for page in PAGES for slider in article(page).select(".bg-slider")):
        assert squeezed(slider.select("img")[-1]["title"]) in text


def test_no_reference_is_undefined():
    log = (BUILD / "latex" / f"{NAME}.log").read_text(encoding="utf-8", errors="replace")
    assert re.findall(r"Warning: (?:Hyper reference|Reference|Citation|Label `).*", log) == []
