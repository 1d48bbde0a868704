"""If a check of the book fails, its claim can be read in the traceback."""

import ast
import re
from pathlib import Path

import nbformat
import pytest

from bayesgeom import CheckFailed, check

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted((ROOT / "chapters").glob("*.ipynb"))
CHECK = re.compile(r"check\.\w+|book\.bound")
# The commands that TeX too prints as their names.
FUNCTIONS = re.compile(r"(arc)?(sin|cos|tan|cot)h?|log|ln|exp|det|dim|ker|min|max|lim|sup|inf|Pr")


def claims(path):
    """Those typed in a call, with 1 in each gap of an f-string, and those displayed in full."""
    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type != "code":
            continue
        for call in ast.walk(ast.parse(cell.source)):
            if isinstance(call, ast.Call) and CHECK.fullmatch(ast.unparse(call.func)):
                match call.args[0]:
                    case ast.Constant(value=claim):
                        yield claim
                    case ast.JoinedStr(values=parts):
                        yield "".join(x.value if type(x) is ast.Constant else "1" for x in parts)
        for output in cell.outputs:
            if "✓ Checked" in (shown := output.get("data", {})).get("text/markdown", ""):
                yield shown["text/plain"].partition("   [")[0]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_failed_claim_has_no_tex_left_in_it(path):
    for claim in claims(path):
        with pytest.raises(CheckFailed) as failure:
            check.positive(claim, -1, on="a false case")
        message = str(failure.value)
        assert "\\" not in message
        assert message.count("{") == claim.count(r"\{")
        words = set(re.findall("[A-Za-z]+", re.sub(r"\\[A-Za-z]+", " ", claim)))
        commands = set(re.findall(r"\\([A-Za-z]{2,})", claim)) - words
        spelt_out = commands & set(re.findall("[A-Za-z]+", message))
        assert all(map(FUNCTIONS.fullmatch, spelt_out)), f"add a sign to plain_text.py: {message}"


def test_the_claims_are_found():
    assert len({claim for path in NOTEBOOKS for claim in claims(path)}) > 200
