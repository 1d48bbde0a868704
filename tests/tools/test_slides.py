"""An outline takes its pieces from the book, and is refused if it would misquote them."""

from base64 import b64encode
from io import BytesIO

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from PIL import Image

from publishing import latex
from publishing.catalogue import Catalogue, Heading, Page, Target
from publishing.edition import ROOT
from publishing.excerpts import Excerpts, sentences
from publishing.sheets import weeks
from publishing.slides import BadOutline, deck

TEXT = """# Coins

*Is it fair?*

We toss it. It shows $p = 0.5$. Then we stop.

$$
a = b, \\qquad c = d ,
$$ (eq-step)

:::{prf:theorem} Fairness
:label: thm-fair

Suppose this.

1. One follows.
2. So does {eq}`eq-step`. (Somebody, Lemma 2 (a).)
:::

## Summary

- First point.
- Second point.
"""
SOLUTION = ":::{solution} ex-a\n:class: dropdown\n\n$$\nsecret\n$$ (eq-secret)\n:::"


@pytest.fixture
def tex_of(tmp_path):
    def image(shade):
        Image.new("L", (8, 4), shade).save(png := BytesIO(), "png")
        data = b64encode(png.getvalue()).decode()
        return f'<img title="t = {shade}" src="data:image/png;base64,{data}">'

    frames = f'<div class="bg-slider">{"".join(map(image, range(3)))}</div>'
    figure = {"mystnb": {"figure": {"name": "fig-flow", "caption": "A flow."}}}
    cells = [
        new_markdown_cell(TEXT),
        new_code_cell(metadata=figure, outputs=[new_output("display_data", {"text/html": frames})]),
        new_markdown_cell(SOLUTION, metadata={"tags": ["solution"]}),
    ]
    nbformat.write(new_notebook(cells=cells), source := tmp_path / "03-coins.ipynb")
    page = Page("03-coins", source, "Coins", "", [Heading("3", "coins")], {})
    kinds = {"eq-step": "", "eq-secret": "", "thm-fair": "Theorem", "fig-flow": "Figure"}
    targets = {label: Target("03-coins", label, kind, "3.7") for label, kind in kinds.items()}

    def written(outline):
        (path := tmp_path / "outline.yml").write_text(outline)
        tex = deck("03-coins", Catalogue({"03-coins": page}, targets, {}), path).tex
        return " ".join(tex.split())

    return written


@pytest.mark.parametrize(
    ("show", "wanted"),
    [
        ("eq-step", r"\begin{display}{3.7} \formula{a = b,} \formula{c = d} \end{display}"),
        ("{opening-1: [1]}", r"\begin{words} We toss~it. \end{words}"),
        ("{opening-1: [2]}", r"\begin{words} It shows $p = 0.5$. \end{words}"),
        ("summary-2", r"\begin{words} Second point. \end{words}"),
        ("thm-fair", r"{Theorem 3.7 (Fairness)} Suppose this."),
        ("thm-fair", r"So does (3.7). \end{enumerate} \credit{(Somebody, Lemma 2 (a).)}"),
        ("{thm-fair: [1, 2]}, {thm-fair: [3]}", r"continued} \begin{enumerate} \item[2.] So"),
        ("{fig-flow: [1, 3]}", r"\only<2->{\bookpicture{figures/figure-3-7-03.png}{t = 2}}"),
        ("'50% of A_1 & **more**'", r"50\% of A\_1 \& \textbf{more}"),
        ("", r"\subtitle{Is it fair?} \bookchapter{Chapter 3}"),
    ],
)
def test_a_slide_quotes_the_book(show, wanted, tex_of):
    assert wanted in tex_of(f"- {{title: A title, show: [{show}]}}")


@pytest.mark.parametrize(
    ("slide", "cause"),
    [
        ("title: T, show: [eq-gone]", "no display, statement or passage eq-gone"),
        ("title: T, show: [eq-secret]", "no display, statement or passage eq-secret"),
        ("title: T, show: [fig-gone]", "no figure fig-gone"),
        ("title: T, show: ['By {eq}`eq-gone` it holds.']", "has no 'eq-gone'"),
        ("title: T, show: [{thm-fair: [2, 3]}]", r"blocks \[1\] of thm-fair"),
        ("title: T, show: [{fig-flow: [4]}]", "has 3 parts"),
        ("title: T, show: ['We have $$a = b$$']", "must come from the book"),
        ("title: T, show: [{'Two words': 'and more'}]", "put quotes round"),
        ("title: T, shown: [eq-step]", "shown"),
        ("question: Why not", "its answer"),
    ],
)
def test_a_bad_outline_is_refused_with_its_cause(slide, cause, tex_of):
    with pytest.raises(BadOutline, match=cause):
        tex_of(f"- {{{slide}}}")


def test_a_sentence_does_not_end_inside_a_formula():
    text = "Take $a. B$. **It holds.** $p$ is so, e.g. here (see 2.1). Why? Because."
    assert len(sentences(text)) == 5
    assert " ".join(sentences(text)) == text


def test_a_display_is_parted_only_between_whole_formulas():
    tex = r"$$\left(a \qquad b\right) \qquad \begin{gathered} c \qquad d \end{gathered}$$"
    assert latex.from_markdown(tex).count(r"\formula") == 2


def test_a_table_and_a_list_keep_their_entries():
    tex = latex.from_markdown("| a | $b$ |\n|---|---|\n| first | second |\n\n- third\n- fourth")
    assert " ".join(tex.split()) == (
        r"\begin{booktable}{ll} a & $b$ \\ \midrule first & second \\ \end{booktable} "
        r"\begin{itemize} \item third \item fourth \end{itemize}"
    )


def test_the_homework_has_every_exercise_with_one_star():
    pages = map(Excerpts, (ROOT / "chapters").glob("*.ipynb"))
    easy = {label for page in pages for label, x in page.exercises.items() if x.stars == "★"}
    assert easy
    assert easy <= {label for week in weeks() for label in week.exercises}
