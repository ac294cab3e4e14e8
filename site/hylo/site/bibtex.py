"""BibTeX entries for the site's pages. Titles and names are a stranger's text, and stay text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from urllib.parse import quote

from hylo.catalogue.authors import Person, names_in, unbraced
from hylo.core.text import printable
from hylo.results.latex_escape import escape
from hylo.site.listing import day

# BibTeX counts every brace, even one after a backslash.
_BRACES = {"{": r"\textbraceleft{}", "}": r"\textbraceright{}"}
_IN_ASCII = str.maketrans({"Đ": "D", "đ": "d", "Ð": "D", "ð": "d", "Þ": "Th", "þ": "th", "Ħ": "H", "ħ": "h"})


def bibtex(
    key: str,
    title: str,
    *,
    authors: Sequence[str] = (),
    organisation: str = "",
    url: str | None = None,
    time: float | None = None,
    note: str = "",
) -> str:
    """`authors` are as a method record gives them, and `organisation` is one more that always stays whole.

    The year is that of `time`, unless `url` is a preprint with a year of its own.
    """
    preprint = re.fullmatch(
        r"https?://arxiv\.org/(?:abs|pdf)/((\d\d)\d\d\.\d{4,5})(?:v\d+)?(?:\.pdf)?/?", url or ""
    )
    date, author = day(time) or "", " and ".join(_authors(authors, organisation.strip()))
    fields = {
        "title": f"{{{_text(title)}}}",
        "author": author,
        "key": "" if author else _whole(title),  # else styles cite it by three letters of the entry's key
        "year": f"20{preprint[2]}" if preprint else date[:4],
        "eprint": preprint[1] if preprint else "",
        "archivePrefix": "arXiv" if preprint else "",
        "url": quote(url or "", safe="/:?=&%#+,@~"),
        "note": _text(note),
    }
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return f"@misc{{{re.sub('[^A-Za-z0-9_.-]+', '-', key)},\n{lines}}}"


def _authors(lines: Sequence[str], organisation: str) -> list[str]:
    entries = [names_in(unbraced(line), alone=len(lines) == 1) for line in lines]
    names = [*(name for found, _ in entries for name in found), organisation]
    written = [_person(name) if isinstance(name, Person) else _whole(name) for name in names if name]
    return written + ["others"] * bool(written and any(more for _, more in entries))


def _person(name: Person) -> str:
    return ", ".join("".join(_letters(part)) for part in (name.family, name.suffix, name.given) if part)


@lru_cache(maxsize=16)  # a site's name is on each of its pages
def _whole(name: str) -> str:
    """A name that no style takes apart."""
    letters = list(_letters(name))
    if all(len(letter) == 1 for letter in letters[:3]):
        return f"{{{''.join(letters)}}}"
    # A label is a name's first three letters. Within braces, BibTeX would cut through their commands.
    head = (letter if letter.isalnum() or letter[0] == "{" else f"{{{letter}}}" for letter in letters[:3])
    return "".join(head) + (f"{{{''.join(letters[3:])}}}" if letters[3:] else "")


def _letters(text: str) -> Iterator[str]:
    """BibTeX takes a command for one letter only if it opens a group of its own."""
    for known, run in _runs(text):
        for latex in map(_text, run if known else [run]):
            if len(latex) == 1 or latex.startswith("{\\"):
                yield latex
            else:
                yield f"{{{latex}}}" if latex[0] == "\\" else rf"{{\relax {latex}}}"


def _text(text: str) -> str:
    return "".join(_escaped(run) if known else _by_engine(run) for known, run in _runs(text))


def _runs(text: str) -> Iterator[tuple[bool, str]]:
    """Its stretches, each with whether LaTeX's own fonts have it."""
    text = unicodedata.normalize("NFC", printable(text))
    if text.isascii():
        return iter([(True, text)])
    return ((known, "".join(run)) for known, run in groupby(text, lambda one: "U+" not in escape(one)))


def _escaped(text: str) -> str:
    return "".join(_BRACES.get(part) or escape(part) for part in re.split("([{}])", text))


def _by_engine(text: str) -> str:
    """As it is for XeLaTeX and LuaLaTeX. pdfLaTeX would stop, so it gets bare letters or code points."""
    bare = (unicodedata.normalize("NFD", one)[0] for one in text.translate(_IN_ASCII))
    plain = "".join(one if one.isascii() else "" for one in bare)
    return rf"{{\ifdefined\Umathchar {text}\else {_escaped(plain if len(plain) >= len(text) else text)}\fi}}"
