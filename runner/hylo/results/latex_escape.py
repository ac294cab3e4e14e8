"""A stranger's text as LaTeX that needs no package."""

import re
import unicodedata
from functools import cache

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
_SPECIAL = re.compile("-(?=-)|[^-A-Za-z0-9 .,]")


def escape(text: str) -> str:
    """`text` as it is. A character that LaTeX's own fonts lack is written as its code point."""
    text = unicodedata.normalize("NFC", printable(text))
    return _SPECIAL.sub(lambda found: "-{}" if found[0] == "-" else _sign(found[0]), text)


@cache
def _sign(one: str) -> str:
    if one in _SIGNS or one.isascii():
        return _SIGNS.get(one, one)
    plain = unicodedata.normalize("NFKD", one)
    if len(plain) == 2 and plain[0].isascii() and plain[0].isalpha() and plain[1] in _ACCENTS:
        return rf"\{_ACCENTS[plain[1]]}{{{plain[0]}}}"
    if plain != one and all(part in _SIGNS or part.isascii() for part in plain):
        place = {"<sub>": "_", "<super>": "^"}.get(unicodedata.decomposition(one).partition(" ")[0])
        return rf"${{}}{place}{{\mbox{{\tiny {escape(plain)}}}}}$" if place else escape(plain)
    return escape(f"[U+{ord(one):04X}]")
