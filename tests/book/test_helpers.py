import re
from base64 import b64decode
from io import BytesIO

import matplotlib.pyplot as plt
import numpy as np
import pytest
import sympy as sp
from PIL import Image

import bayesgeom as bg
from bayesgeom import book


def test_the_data_have_their_known_summaries():
    assert book.data.linkage().frequencies == (125, 18, 20, 34)
    assert sum(book.data.abo().frequencies) == 502
    assert book.data.michelson().mean() == pytest.approx(852.4)
    assert book.data.newcomb().mean() == pytest.approx(26.212121)
    assert [rows.shape for rows in book.data.iris().values()] == [(50, 4)] * 3
    assert book.data.nile()[0][[0, -1]].tolist() == [1871, 1970]


def test_text_in_a_slider_or_a_table_stays_text():
    html = book.slider(lambda _: plt.figure(figsize=(1, 1)), [0, 1], name="<b>", alt='"><i>')
    assert html._repr_html_().count("<img") == 2
    assert "<b>" not in html._repr_html_()
    assert "<i>" not in html._repr_html_()
    assert book.table(["a|<b>"], [[0.5]], digits=1).data == "| a\\|\\<b\\> |\n| --- |\n| 0.5 |"


def test_a_self_check_never_raises(capsys):
    for answer in (None, 1, 2, "text"):
        book.self_check(answer, lambda value: np.isclose(value - 1, 0), "Try again.")
    lines = capsys.readouterr().out.splitlines()
    assert lines[:3] == ["No answer yet.", "Right.", "Not yet. Try again."]
    assert lines[3].startswith("Not yet: checking it raised TypeError")


def test_an_expected_refusal_that_does_not_come_fails():
    with pytest.raises(bg.CheckFailed), book.refusal(bg.NoEstimate):
        pass


def blank(_):
    return plt.figure(figsize=(1, 1))


def test_a_slider_opens_where_it_is_told_and_speaks_its_value():
    html = book.slider(blank, [-1, 0.5, 2], name="α", alt="Blank", start=-3)._repr_html_()
    assert re.findall(r'display:(\w+)" title="(.+?)"', html) == [
        ("block", "α = −1"),
        ("none", "α = 0.5"),
        ("none", "α = 2"),
    ]
    assert 'value="0" aria-label="α" aria-valuetext="α = −1"' in html


@pytest.mark.parametrize("play", [True, False])
def test_only_a_slider_that_asks_for_it_can_be_played(play):
    html = book.slider(blank, [0, 1], name="time", alt="Blank", play=play)._repr_html_()
    assert html.count(">Play</button>") == play


def test_a_slider_prints_the_still_that_it_is_told_with_its_value():
    drawn = []

    def draw(value):
        drawn.append((value, blank(value)))
        return drawn[-1][1]

    book.slider(draw, [3, 4, 5], name="time", alt="Blank", still=2)
    assert (drawn[-1][0], drawn[-1][1].get_supxlabel()) == (5, "time = 5")


@pytest.mark.parametrize(
    "settings", [{"savefig.dpi": 77}, {"savefig.dpi": "figure", "figure.dpi": 77}]
)
def test_frames_honour_the_resolution(settings):
    with plt.rc_context(settings):
        html = book.slider(blank, [0], name="time", alt="Blank")._repr_html_()
    assert Image.open(BytesIO(b64decode(re.search('base64,(.+?)"', html)[1]))).size == (77, 77)


@pytest.mark.parametrize(
    ("values", "options"), [([], {}), ([1], {"start": 1}), ([1], {"still": -2})]
)
def test_a_slider_refuses_a_frame_that_it_lacks(values, options):
    with pytest.raises(bg.InvalidData, match="but the slider has"):
        book.slider(blank, values, name="time", alt="Blank", **options)


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        (38.6, "Right."),
        (sp.Rational(77, 2), "Right."),
        ([38.58], "Right."),
        (np.complex128(38.6), "Right."),
        (39, "Close, but not right to 1 decimal place."),
        (40, "Not yet. Hint."),
        (38.8, "Not yet. Hint."),  # as near as 39, but no rounding of 38.58
        (38.7123456789, "Not yet. Hint."),
        (-38.6, "Not yet. Hint."),
        (1e300, "Not yet. Hint."),
        *(
            (bad, "Not yet. The answer should be one real number.")
            for bad in (np.nan, 38.6 + 1j, [1, 2], "many", sp.Symbol("x"), len)
        ),
    ],
)
def test_a_number_is_judged_by_its_distance_from_the_root(answer, verdict, capsys):
    book.Judge(lambda value: np.tanh((value - 38.58) / 2), "Hint.", decimals=1)(answer)
    assert capsys.readouterr().out.startswith(verdict)


def test_the_scale_of_an_equation_changes_no_verdict():
    for scale in (1e-12, 1, 1e12):
        judge = book.Judge(lambda x, scale=scale: scale * (x**2 - 2), "", decimals=2)
        assert [judge.accepts(x) for x in (1.41, 1.42, 1.43)] == [True, True, False]


def test_a_pole_or_a_flat_tail_is_no_root():
    for equation in (lambda x: 1 / x - 1, lambda x: 2 ** (0.5 / x) - 2):
        judge = book.Judge(equation, "", decimals=2)
        assert not any(map(judge.accepts, np.geomspace(1e-9, 0.4, 200)))
    assert not book.Judge(lambda x: np.exp(-(x**2)), "", decimals=2).accepts(5)
    assert not book.Judge(lambda x: np.exp(-(x**2)), "", decimals=2).accepts(50)


@pytest.mark.parametrize("kind", [list, tuple, np.array, sp.Matrix])
def test_a_list_will_do_for_an_array(kind):
    judge = book.Judge(lambda z: [z @ z - 1, z[0] - z[1]], "", decimals=3, shape=(2,))
    assert judge.accepts(kind([0.707, 0.707]))
    assert not judge.accepts(kind([0.707, 0.71]))


def test_misfits_are_right_close_or_wrong(capsys):
    judge = book.Judge(lambda M: M @ M - np.eye(2), "Hint.", within=0.01, shape=(2, 2))
    for first in ([0.866, 0.5], [0.9, 0.5], [0.8812, 0.5]):
        judge([first, [0.5, -first[0]]])
    judge([1, -1])
    assert capsys.readouterr().out.splitlines() == [
        "Right.",
        "Close, but not as accurate as the exercise asks. Keep more digits.",
        "Not yet. Hint.",
        "Not yet. The answer should be 2 × 2 real numbers.",
    ]


@pytest.mark.parametrize("misfit", [False, np.nan, [0, np.nan], [], 1j])
def test_what_is_no_small_misfit_never_passes(misfit):
    assert not book.Judge(lambda _: misfit, "", within=0.01).accepts(1)


@pytest.mark.parametrize("options", [{"within": 0}, {"within": 0.1, "decimals": 1}])
def test_a_senseless_judge_is_refused(options):
    with pytest.raises(bg.InvalidData, match="within"):
        book.Judge(abs, "", **options)


def test_a_bound_is_met_at_its_order_or_by_zero_and_not_by_a_slower_error():
    sizes = np.array([10.0, 20, 40, 80])
    assert "fitted slope" in book.bound("e", sizes, sizes**-2, -2, within=0.05, on="it").manner
    assert "it is zero" in book.bound("e", sizes, [0, 1e-16, 0, 0], -2, within=0.05, on="it").manner
    with pytest.raises(bg.CheckFailed):
        book.bound("e", sizes, 1e-9 / sizes, -2, within=0.05, on="it")


@pytest.mark.parametrize(
    ("draw", "arguments", "cause"),
    [
        (book.to_plane, [[0.5, 0.5]], "shape"),
        (book.to_plane, [[0.5, np.nan, 0.5]], "nan"),
        (book.ellipse, [[0, 0, 0], np.eye(2)], "centre"),
        (book.ellipse, [[0, 0], [[1, 2], [2, 1]]], "positive definite"),
        (book.ellipse, [[0, 0], [[1, 0.5], [0, 1]]], "symmetric"),
    ],
)
def test_a_drawing_names_what_is_wrong_with_its_input(draw, arguments, cause):
    with pytest.raises(bg.InvalidData, match=cause):
        draw(*arguments)
