"""Every page of the built book in a real browser, on a desk and on a phone."""

import json
import re
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from built import DESK, PAGES, PHONE, SITE, article, first_with, html, is_broken, settle
from publishing.edition import ROOT

RAW = re.compile(r".{0,30}(?:\$|:::|\\[a-z]{3}|\*\*|\{(?:eq|ref|cite|prf)|\]\().{0,30}")
DETECTORS = Path(__file__).with_name("detectors.js").read_text(encoding="utf-8")
each_page = pytest.mark.parametrize("name", PAGES)


def detect(page, fault):
    settle(page)
    return page.evaluate(
        f"{DETECTORS.rstrip().rstrip(';')}.{fault}(document.querySelector('article'))"
    )


def lay_out_everything(page):
    page.add_style_tag(content="section { content-visibility: visible !important }")
    page.locator("article details").evaluate_all("all => all.forEach(fold => fold.open = true)")


@pytest.mark.parametrize("name", [*PAGES, "../figures/index", "../search"])
def test_page(name, visit, site):
    page = visit(name, PHONE, color_scheme="dark")
    assert RAW.findall(*detect(page, "prose")) == []
    links = page.locator("a[href]").evaluate_all("links => links.map(link => link.href)")
    own = {link.removeprefix(site) for link in links if link.startswith(site)}
    assert list(filter(is_broken, own)) == []
    assert not [link for link in links if link.startswith("site:")]
    for alt in page.locator("article img").evaluate_all("all => all.map(image => image.alt)"):
        assert len(alt.split()) > 4, f"a figure's alt text is {alt!r}"
    assert page.locator("details[open]").count() == 0

    lay_out_everything(page)
    assert detect(page, "icons") == []
    assert detect(page, "greySlabs") == []
    for screen in (PHONE, DESK):
        page.set_viewport_size(screen)
        for fault in ("cutOff", "strayPunctuation", "scrollsUnannounced"):
            assert detect(page, fault) == [], fault
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@each_page
def test_figures_proofs_and_exercises_are_dressed(name):
    page = article(name)
    figures = page.select("figure")
    assert all(image.find_parent("figure") for image in page.select(".cell_output img"))
    for k, figure in enumerate(figures, 1):
        assert re.fullmatch(rf"Figure \w+\.{k} ", figure.select_one(".caption-number").text)
        assert len(figure.select_one(".caption-text").text.split()) > 4
    for title in page.select(".exercise > .admonition-title"):
        assert re.fullmatch(r"Exercise \w+\.\d+ [^(].* (paper|keyboard) ★+", title.text)
    source = next((ROOT / "chapters").glob(f"{name}.*")).read_text(encoding="utf-8")
    proofs = [proof.text.strip() for proof in page.select(".argument")]
    assert len(proofs) == source.count("{prf:proof}")
    assert all(proof.startswith("Proof.") and proof.endswith("□") for proof in proofs)


def test_the_detectors_see_their_faults(visit):
    page = visit(first_with(".proof.admonition")[0], {"width": 240, "height": 800})
    assert RAW.search("see {eq}`fisher`")
    assert is_broken("chapters/notation.html#nowhere")
    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    lay_out_everything(page)
    for fault, style in {
        "greySlabs": "pre { background: silver !important }",
        "icons": ".admonition-title:not(#any)::after { content: '!' !important }",
        "strayPunctuation": "span.math { display: block !important }",
        "scrollsUnannounced": "[data-scroll]::after { display: none }",
        "cutOff": ".formula { overflow: visible !important }",
    }.items():
        before = detect(page, fault)
        page.add_style_tag(content=style)
        assert len(detect(page, fault)) > len(before), fault


def test_the_front_page_leads_through_the_tour_and_the_primers_to_chapter_one(visit):
    page = visit("index", PHONE)
    expect(page.locator(".cover img:visible").first).to_be_in_viewport()
    page.locator(".ways-in a[href^='00-tour']").click()
    for name in PAGES[PAGES.index("00-tour") + 1 : PAGES.index("01-fisher-metric") + 1]:
        page.locator("a.right-next").click()
        expect(page).to_have_url(re.compile(f"/{name}.html$"))


def test_each_week_leads_to_its_reading_its_exercises_and_its_figures():
    weeks = article("teaching").select("section[id$=-weeks] tbody tr")
    assert len(weeks) == 14 + 9  # the second course has two ways through, each of eight
    for week in weeks:
        _, reading, exercises, figures = (
            [link["href"] for link in cell.select("a")] for cell in week.select("td")
        )
        assert reading
        assert {link.partition("#ex-")[0] for link in exercises} <= set(reading)
        assert len(exercises) > 2
        assert {link.partition("#")[0] for link in figures} - {""} == {"../figures/index.html"}


def test_every_figure_and_value_of_a_slider_has_a_file_fit_for_a_projector():
    index = html(SITE / "figures" / "index.html")
    for name in PAGES:
        for figure in article(name).select("figure"):
            if not figure.find_parent(class_="solution"):
                sliders = figure.select(".bg-slider")
                values = [x["value"] for s in sliders for x in json.loads(s["data-frames"])]
                entry = index.find(id=figure["id"])
                assert [link.text for link in entry.select(".frames a")] == values
    for file in (SITE / "figures").glob("*.png"):
        with Image.open(file) as picture:
            assert picture.width >= 1920 or picture.height >= 1080, file.name


@pytest.mark.parametrize(("k", "words"), [(0, "Apache License"), (1, "GUST Font License")])
def test_the_site_carries_the_licences_of_its_fonts(k, words, visit):
    page = visit("index")
    link = page.get_by_role("link", name="licence").nth(k).evaluate("link => link.href")
    assert words in page.request.get(link).text()
