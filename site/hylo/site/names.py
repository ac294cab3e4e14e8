"""Short names for narrow headings. What is left out is what tells no two names apart."""

import re
from collections import defaultdict
from collections.abc import Sequence

_FITS = 22
_WORD = re.compile(r"[^\W_]{1,10}[\W_]?|[\W_]", re.DOTALL)


def short_names(names: Sequence[str]) -> list[str]:
    """A long name keeps its start, and each word at which it parts from another name."""
    split = [tuple(_WORD.findall(name)) for name in names]
    after: dict[tuple[str, ...], set[tuple[str, ...]]] = defaultdict(set)
    for words in split:
        for place in range(len(words) + 1):
            after[words[:place]].add(words[place : place + 1])
    shorts = []
    for name, words in zip(names, split, strict=True):
        kept = [len(after[words[:place]]) > 1 for place in range(len(words))]
        room = _FITS - sum(len(word) for word, keep in zip(words, kept, strict=True) if keep)
        for place, word in enumerate(words):
            if not kept[place]:
                if place and len(word) >= room:
                    break
                kept[place], room = True, room - len(word)
        parts = (word if keep else "\0" for word, keep in zip(words, kept, strict=True))
        shorts.append(name if len(name) <= _FITS else re.sub("\0+", "…", "".join(parts)))
    return shorts
