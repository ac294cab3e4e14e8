"""A stranger's text, made safe for a file name, a terminal or Markdown."""

import re
import unicodedata
from collections.abc import Sequence

_MAX_SLUG = 120  # leaves room for suffixes within a file name's 255 bytes
# Control characters, line separators, marks that reorder the text around them, and undecoded bytes.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# An underscore inside a word starts no emphasis, so names like my_policy stay readable.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")


def slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", name).strip("-.")[:_MAX_SLUG].rstrip("-.") or "policy"


def board_folders(protocol: str) -> list[str]:
    """The folder of a protocol's cards, which keeps a variant's `+` and `=`, and any of older cards."""
    kept = [
        "+".join("=".join(map(slug, part.split("=", levels))) for part in protocol.split("+"))
        for levels in (1, 0)
    ]
    return list(dict.fromkeys([*(name[:_MAX_SLUG] for name in kept), slug(protocol)]))


def folded(name: str) -> str:
    """`name` with letter case and Unicode form set aside."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())


def printable(text: str) -> str:
    """One line, with whatever could steer a terminal written as an escape."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def markdown(text: str) -> str:
    """Inline Markdown that shows `text` as it is, in a table's cell too."""
    return _MARKDOWN.sub(lambda found: "\\" + found[0], printable(text))


def markdown_table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table of cells that are Markdown already, padded so that it reads in a terminal too."""
    widths = [min(max(3, *map(len, column)), 40) for column in zip(head, *rows, strict=True)]
    lines = [head, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def percent(rate: float) -> str:
    """A rate to one decimal. Only all and none read 100% and 0%."""
    shown = min(max(rate, 0.001), 0.999) if 0 < rate < 1 else rate
    return f"{100 * shown:.1f}%"


def p_text(p: float) -> str:
    """A p-value to two digits, or to more where two would put it on the wrong side of 0.05."""
    if p < 1e-300:
        return "<1e-300"
    digits = next((n for n in range(2, 8) if (float(f"{p:.{n}g}") <= 0.05) == (p <= 0.05)), 8)
    return f"{p:.{digits}g}"
