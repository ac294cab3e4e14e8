"""A stranger's text as LaTeX that needs no package, with an estimate from above of its width in ems."""

import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from hylo.core.text import printable


def _named(signs: str, names: str, form: str) -> dict[str, str]:
    return {sign: form % name for sign, name in zip(signs, names.split(), strict=True)}


_SIGNS = {
    **_named("αβγδεζηθικλμ", "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu", r"$\%s$"),
    **_named("νξπρςστυφχψω", "nu xi pi rho varsigma sigma tau upsilon phi chi psi omega", r"$\%s$"),
    **_named("ΓΔΘΛΞΠΣΦΨΩ", "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega", r"$\%s$"),
    **_named("×±≤≥≈→∞·†‡★$", "times pm le ge approx to infty cdot dagger ddagger star $", r"$\%s$"),
    **_named("\\~^<>|", "backslash asciitilde asciicircum less greater bar", r"\text%s{}"),
    **_named("ßøØłŁæÆœŒı", "ss o O l L ae AE oe OE i", r"\%s{}"),
    **_named('–—−‐°"“”‘’', r"-- --- $-$ - $^\circ$ '' `` '' {`} '", "%s"),
    **{mark: f"\\{mark}" for mark in "&%#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*`"},  # else they may be read as options of \\, or form ligatures
}
_ACCENTS = _named(
    "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
    "` ' ^ ~ = u . \" r H v c",
    "%s",
)
_WIDTHS = {
    **dict.fromkeys(" .,:;!|'[]fijlI-", 0.34),
    **dict.fromkeys("()rst", 0.4),
    **dict.fromkeys("0123456789–aceozg/_", 0.5),
    **dict.fromkeys("bdhknpquvxy", 0.56),
    **dict.fromkeys("mw%", 0.84),
    **dict.fromkeys("MW", 1.05),
}


class Sign(NamedTuple):
    latex: str
    width: float


def escape(text: str) -> str:
    """`text` as it is. A character that LaTeX's own fonts lack is written as its code point."""
    return joined(signs_of(text))


def signs_of(text: str) -> list[Sign]:
    text = unicodedata.normalize("NFC", printable(text))
    return [Sign("-{}", 0.34) if text[i : i + 2] == "--" else _sign(one) for i, one in enumerate(text)]


def joined(signs: Iterable[Sign]) -> str:
    return "".join(sign.latex for sign in signs)


def width_of(signs: Iterable[Sign]) -> float:
    return sum(sign.width for sign in signs)


@cache
def _sign(one: str) -> Sign:
    if one in _SIGNS or one.isascii():
        return Sign(_SIGNS.get(one, one), _WIDTHS.get(one, 0.8 if one.isascii() or one.islower() else 1.05))
    plain = unicodedata.normalize("NFKD", one)
    if len(plain) == 2 and plain[0].isascii() and plain[0].isalpha() and plain[1] in _ACCENTS:
        return Sign(rf"\{_ACCENTS[plain[1]]}{{{plain[0]}}}", _sign(plain[0]).width)
    if plain != one and all(part in _SIGNS or part.isascii() for part in plain):
        text, width = escape(plain), width_of(signs_of(plain))
        place = {"<sub>": "_", "<super>": "^"}.get(unicodedata.decomposition(one).partition(" ")[0])
        return Sign(rf"${{}}{place}{{\mbox{{\tiny {text}}}}}$" if place else text, width)
    spelled = signs_of(f"[U+{ord(one):04X}]")
    return Sign(joined(spelled), width_of(spelled))
