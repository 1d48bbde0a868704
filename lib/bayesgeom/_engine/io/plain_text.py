"""TeX as one line of Unicode, for an error's message, which nothing typesets.

The TeX is read once from left to right. Where the page shows a grouping by position, as in a
fraction or an exponent, the line shows it by brackets. Nothing is refused, since an error is
already on its way: an unknown command is written as its name, which is right for log and det, and
a brace that is never closed ends with the text.
"""

import re
from collections import deque

from bayesgeom._engine.io.display import GREEK_LETTERS

_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|.", re.DOTALL)


def _table(pairs: str) -> dict[str, str]:
    """Return the table that is written as a name, its sign, the next name, and so on."""
    words = pairs.split()
    return dict(zip(words[::2], words[1::2], strict=True))


_SYMBOLS = (
    GREEK_LETTERS
    | {f"var{name}": letter for name, letter in GREEK_LETTERS.items()}
    | {name.capitalize(): letter.upper() for name, letter in GREEK_LETTERS.items()}
    | _table("""
        partial ∂  nabla ∇  infty ∞  ell ℓ  int ∫  iint ∬  oint ∮  sum ∑  prod ∏  prime ′  top ᵀ
        dots …  ldots …  cdots …  cdot ·  ast *  star *  sharp ♯  flat ♭  forall ∀  exists ∃
        langle ⟨  rangle ⟩  lbrace {  rbrace }  lfloor ⌊  rfloor ⌋  lceil ⌈  rceil ⌉  colon :
        vert |  lvert |  rvert |  Vert ‖  lVert ‖  rVert ‖  | ‖  pm ±  mp ∓  emptyset ∅
    """)
)
# These have a space on each side.
_OPERATORS = _table("""
    le ≤  leq ≤  ge ≥  geq ≥  ne ≠  neq ≠  lt <  gt >  ll ≪  gg ≫  approx ≈  sim ~  simeq ≃  cong ≅
    equiv ≡  propto ∝  to →  rightarrow →  mapsto ↦  Rightarrow ⇒  implies ⇒  iff ⇔  in ∈  notin ∉
    subset ⊂  subseteq ⊆  cup ∪  cap ∩  succ ≻  succeq ⪰  prec ≺  preceq ⪯  perp ⊥  parallel ‖
    mid |  times ×  circ ∘  wedge ∧  otimes ⊗  oplus ⊕
""")
_ACCENTS = _table("""
    hat \u0302  widehat \u0302  tilde \u0303  widetilde \u0303  bar \u0304  overline \u0304
    dot \u0307  ddot \u0308  check \u030c  vec \u20d7
""")
_SPACE = re.compile(r"q?quad|[,;:\s]")
_WORDS = re.compile(r"text(rm|it|bf|sf|tt)?|mbox")
_TYPEFACE = re.compile(r"math(rm|it|bf|sf|tt|bb|cal|scr|frak)|boldsymbol")
_SIZE = re.compile(r"left|right|middle|[bB]igg?[lrm]?")
_INVISIBLE = re.compile(r"!|rm|bf|it|(no)?limits|(display|text)style")
_BRACKETS = {"pmatrix": "()", "bmatrix": "[]", "vmatrix": "||", "cases": "{}"}
_SCRIPTS = {
    "^": dict(zip("0123456789+-Tᵀ′", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ᵀᵀ′", strict=True)),
    "_": dict(zip("0123456789+-", "₀₁₂₃₄₅₆₇₈₉₊₋", strict=True)),
}
# A number or one letter, with any accent, simple index and power.
_ONE_FACTOR = re.compile(r"(\d[\d.]*|\S[\u0300-\u036f\u20d7]*(_\w)?)[₀-₉⁰¹²³⁴-⁹⁻ᵀ′']*")
_BETWEEN_TERMS = {"", *"=+-<>,;:≤≥≠≈≃≡∝~→↦"}


class _Words(str):
    """The contents of a \\text."""


class _Fraction(str):
    """A quotient, which needs brackets if it is one factor among others."""


class _Name(str):
    """A piece such as log or _ij, into which a neighbouring letter must not run."""


def plain_text(tex: str) -> str:
    r"""Return the formula with no markup.

    >>> print(plain_text(r"\text{it errs by } \frac{\alpha + 1}{2N^2}"))
    it errs by (α + 1)/(2N²)
    """
    if not re.search(r"[\\{]", tex):  # it may be a name, whose underscores are not indices
        return tex.strip()
    line = _sequence(deque(_TOKEN.findall(tex)))
    return re.sub(r" (?=[,;)\]])|(?<=[(\[]) ", "", " ".join(line.split()))


def _sequence(tokens: deque[str], until: str = "") -> str:
    """Read up to the token `until`, which is dropped, or to the end."""
    pieces = []
    while tokens and (token := tokens.popleft()) != until:
        pieces.append(_piece(token, tokens))
    return _joined([piece for piece in pieces if piece])


def _joined(pieces: list[str]) -> str:
    """Join the pieces, with the brackets and spaces that keep each apart from its neighbours."""
    line = ""
    for place, piece in enumerate(pieces):
        if isinstance(piece, _Fraction) and not _is_a_whole_term(pieces, place):
            piece = f"({piece})"
        follows_a_name = place > 0 and isinstance(pieces[place - 1], _Name)
        starts_a_word = piece[0].isalpha() or piece[0].isdecimal() or piece[0] in "√∂∇"
        follows_a_factor = line[-1:].isalnum() or line.endswith(")")
        if starts_a_word and (follows_a_name or (isinstance(piece, _Name) and follows_a_factor)):
            line += " "
        line += piece
    return line


def _is_a_whole_term(pieces: list[str], place: int) -> bool:
    before = next((piece for piece in reversed(pieces[:place]) if piece.strip()), "")
    after = next((piece for piece in pieces[place + 1 :] if piece.strip()), "")
    opens = isinstance(before, _Words) or before.strip() in {*_BETWEEN_TERMS, *"(["}
    closes = isinstance(after, _Words) or after.strip() in {*_BETWEEN_TERMS, *")]"}
    return opens and closes


def _piece(token: str, tokens: deque[str]) -> str:
    """Return the text of one token, taking its arguments from those that follow."""
    if token == "{":
        inside = _sequence(tokens, until="}")
        return _Fraction(inside) if _is_a_quotient(inside) else inside
    if token in _SCRIPTS:
        return _script(token, _argument(tokens))
    if token.startswith("\\"):
        return _command(token[1:], tokens)
    return {"&": ", ", "~": " ", "$": "", "}": ""}.get(token, token)


def _command(name: str, tokens: deque[str]) -> str:
    if name in _SYMBOLS:
        return _SYMBOLS[name]
    if name in _OPERATORS:
        return f" {_OPERATORS[name]} "
    if name in _ACCENTS:
        return _bracketed(_argument(tokens)) + _ACCENTS[name]
    if _WORDS.fullmatch(name):
        return _Words(_argument(tokens))
    if _TYPEFACE.fullmatch(name):
        return _argument(tokens).strip()
    if name == "operatorname":
        return _Name(_argument(tokens))
    if name in ("frac", "tfrac", "dfrac"):
        return _Fraction(f"{_bracketed(_argument(tokens))}/{_bracketed(_argument(tokens))}")
    if name == "binom":
        return f"C({_argument(tokens)}, {_argument(tokens)})"
    if name == "sqrt" and _take("[", tokens):
        degree = _bracketed(_sequence(tokens, until="]"))
        return _Name(f"{_bracketed(_argument(tokens))}^(1/{degree})")
    if name == "sqrt":
        return _Name(f"√{_bracketed(_argument(tokens))}")
    if name == "begin":
        return _environment(tokens)
    if name == "\\":
        return "; "
    if _SIZE.fullmatch(name):
        _take(".", tokens)  # which stands for no bracket
        return ""
    if _SPACE.fullmatch(name):
        return " "
    if _INVISIBLE.fullmatch(name):
        return ""
    return _Name(name) if name.isalpha() else name


def _take(token: str, tokens: deque[str]) -> bool:
    """Drop the token if it comes next, and return whether it did."""
    if is_next := bool(tokens) and tokens[0] == token:
        tokens.popleft()
    return is_next


def _argument(tokens: deque[str]) -> str:
    """Read a group in braces, or else one token."""
    while tokens and tokens[0].isspace():
        tokens.popleft()
    return str(_piece(tokens.popleft(), tokens)) if tokens else ""


def _environment(tokens: deque[str]) -> str:
    """Read a matrix or the like, with commas between its entries and semicolons between rows."""
    kind = _argument(tokens)
    if kind == "array":
        _argument(tokens)  # how its columns are aligned
    body = _sequence(tokens, until=r"\end").strip()
    _argument(tokens)
    if kind == "aligned":  # there an ampersand parts nothing
        return re.sub(r", (?=\s*[=+<>≤≥≈-])", " ", body)
    return body.join(_BRACKETS.get(kind, ("", "")))


def _script(mark: str, text: str) -> str:
    """Return an exponent or an index: in small characters if Unicode has them all."""
    text, small = text.strip(), _SCRIPTS[mark]
    if all(character in small for character in text):
        return "".join(small[character] for character in text)
    return _Name(mark + (text if text.isalpha() else _bracketed(text)))


def _bracketed(text: str) -> str:
    """Return the text in brackets, unless it is one factor or is in brackets already."""
    text = text.strip()
    return text if _ONE_FACTOR.fullmatch(text) or _outline(text) == "□" else f"({text})"


def _is_a_quotient(text: str) -> bool:
    return "/" in _outline(text)


def _outline(text: str) -> str:
    """Return the text with a box in place of each outermost pair of brackets and its contents."""
    while (shorter := re.sub(r"\([^()]*\)", "□", text)) != text:
        text = shorter
    return text
