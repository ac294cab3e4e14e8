"""What `verify --out DIR` writes, and `--verified DIR` reads: each card's trust, and what was played."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Final, Literal, Self

from pydantic import Field

from hylo.core.errors import BadInput
from hylo.core.files import read_limited, write_atomic, write_json
from hylo.core.models import Model, validated
from hylo.core.parsing import MAX_JSON_BYTES, read_json
from hylo.stats.significance import ALPHA
from hylo.store.scenery import NAME

Level = Literal["re-run", "replayed", "self-reported"]
Status = Literal["checked", "failed", "pending"]
Standing = Literal["re-run", "replayed", "not yet checked", "self-reported", "failed its check"]

PENDING: Standing = "not yet checked"
FAILED: Standing = "failed its check"

# What each level shows. Say it wherever a level is shown.
MEANINGS: dict[Level, str] = {
    "re-run": "Its policy, a built-in one or a submitted model, was run again, and that run is shown.",
    "replayed": "Its recorded actions were played again and gave the same episodes. This shows that those "
    "actions earn that score, not which policy chose them.",
    "self-reported": "Its episodes have not been confirmed, so the score is as its author reported it.",
}
# What a reader is told of a card, from the most trusted down.
STANDINGS: dict[Standing, str] = {
    "re-run": MEANINGS["re-run"],
    "replayed": MEANINGS["replayed"],
    PENDING: "Its episodes have not all been played again yet. Until then, the score is its author's word.",
    "self-reported": MEANINGS["self-reported"],
    FAILED: "The card failed its check, so its score is not confirmed and it has no rank.",
}
doubt = list(STANDINGS).index


def meanings(standings: Iterable[Standing]) -> list[str]:
    """A line for each of these that occurs, the most trusted first."""
    return [f"{standing}: {STANDINGS[standing]}" for standing in sorted(set(standings), key=doubt)]


class OwnRun(Model):
    """What a card's policy scored when it played by itself, where it did not repeat the card exactly."""

    n_solved: int
    n_episodes: Annotated[int, Field(gt=0)]
    only_card: int  # the episodes that the card solved and this run did not
    only_run: int
    p_value: float  # McNemar's, one-sided, that the card is the better
    score_mean: float | None = None
    card_score_mean: float | None = None
    score_p_value: float | None = None  # the paired t test's, where the protocol ranks by score
    n_differing: int | None = None  # the episodes that it played otherwise; None if the card's figures count

    @property
    def success_mean(self) -> float:
        return self.n_solved / self.n_episodes

    @property
    def is_worse(self) -> bool:
        """Significantly, than the card."""
        return self.p_value <= ALPHA

    @property
    def card_solved(self) -> int:
        return self.n_solved + self.only_card - self.only_run

    def __str__(self) -> str:
        text = f"{self.n_solved} of {self.n_episodes} episodes solved (the card has {self.card_solved})"
        if self.score_mean is not None and self.card_score_mean is not None:
            text += f", with a mean score of {self.score_mean:.4g} (the card has {self.card_score_mean:.4g})"
        return text if self.n_differing is None else f"{text}; {self.n_differing} differ, and this run counts"


class Trust(Model):
    """`reason` says why the level is no higher. It may quote the card, so it is a stranger's text."""

    level: Level
    reason: str = ""
    # A card that `failed` is shown but not ranked. One that is `pending` is not yet checked to its end.
    status: Status = "checked"
    # Those that were played, if the card states others. A false hash would else void every lead over it.
    starts: str | None = None
    own_run: OwnRun | None = None
    corrected: bool = False  # the report has a card of what was played here, which takes this one's place

    @property
    def standing(self) -> Standing:
        """Its level, unless its check failed or is unfinished. Show this, and never `level` alone."""
        return self.level if self.status == "checked" else FAILED if self.status == "failed" else PENDING


def least_trusted(trusts: Iterable[Trust]) -> Trust:
    """The trust of a figure that rests on several cards."""
    return max(trusts, key=lambda trust: doubt(trust.standing))


_SCHEMA: Final = "hylo.verification/v0.2"
_Hash = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class _Stored(Model):
    schema_version: Literal["hylo.verification/v0.1", "hylo.verification/v0.2"]
    cards: dict[_Hash, Trust]
    files: dict[_Hash, _Hash] = {}  # the `content_hash` of a file's bytes, which saves parsing it again


UNVERIFIED = Trust(level="self-reported", reason="it has not been verified", status="pending")


def content_hash(card_path: str | os.PathLike[str]) -> str | None:
    """A hash of all that a card says, however its JSON is spelled. None if it is not JSON."""
    try:
        data = json.loads(read_limited(Path(card_path), MAX_JSON_BYTES))
        return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()
    except (ValueError, RecursionError):
        return None


def file_hash(card_path: Path) -> str:
    return hashlib.sha256(read_limited(card_path, MAX_JSON_BYTES)).hexdigest()


class Report:
    """Cards are matched by content, so a stale or foreign report lends no level. `Report()` is empty."""

    def __init__(
        self,
        entries: Mapping[str, Trust] | None = None,
        folder: Path = Path(),
        files: Mapping[str, str] | None = None,
    ) -> None:
        self._entries, self._folder, self._files = entries or {}, folder, files or {}
        self._hashes: dict[Path, str | None] = {}

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        file = Path(folder) / "report.json"
        if not file.is_file():
            raise BadInput(f"{folder}: it has no report.json; `hylo bench verify --out {folder}` writes one")
        stored = validated(_Stored, read_json(file), str(file))
        return cls(stored.cards, Path(folder), stored.files)

    def entry(self, card_path: str | os.PathLike[str]) -> Trust:
        return self._entries.get(self._hash(Path(card_path)) or "", UNVERIFIED)

    def counted(self, card_path: Path) -> Path:
        """The file of the card that counts. That is the report's own, if it measured something else."""
        if not self.entry(card_path).corrected:
            return card_path
        if not (file := self._folder / "cards" / f"{self._hash(card_path)}.json").is_file():
            raise BadInput(f"{file}: the report lacks this file; `hylo bench verify --out` writes it afresh")
        return file

    def published(self, clean: Callable[[str], str]) -> str:
        """A report.json for others to read: each reason has passed through `clean`."""
        # Card by card, since a second copy of all entries would raise the peak of a large site's build.
        entries = (
            f'"{card}":'
            + trust.model_copy(update={"reason": clean(trust.reason)}).model_dump_json(exclude_defaults=True)
            for card, trust in sorted(self._entries.items())
        )
        return f'{{"schema_version":"{_SCHEMA}","cards":{{{",".join(entries)}}}}}\n'

    def motion(self, card_path: str | os.PathLike[str]) -> Path | None:
        """The file with the motion of each of the card's episodes, if there is one."""
        if self.entry(card_path).level == "self-reported":
            return None
        file = self._folder / "motion" / f"{self._hash(Path(card_path))}.json"
        return file if file.is_file() else None

    def _hash(self, card_path: Path) -> str | None:
        if self._entries and card_path not in self._hashes:
            known = self._files.get(file_hash(card_path)) if self._files else None
            self._hashes[card_path] = known or content_hash(card_path)
        return self._hashes.get(card_path)


def scenery_file(motion: Path, name: str) -> Path:
    """Where a report keeps a stage, mesh or texture that one of its motion files names."""
    return motion.parent.with_name("scenery") / f"{name}.json"


def write_report(
    folder: Path,
    entries: Mapping[str, Trust],
    motions: Mapping[str, Path],
    scenery: Mapping[str, str] | None = None,
    files: Mapping[str, str] | None = None,
    corrected: Mapping[str, Path] | None = None,
) -> None:
    """Write a report over any earlier one.

    `entries`, `motions` and the `corrected` cards go by `content_hash`.
    `files` gives that for each card's `file_hash`.
    """
    for stale in (folder / "scenery").glob("*.json"):
        if re.fullmatch(NAME, stale.stem) and stale.stem not in (scenery or {}):
            stale.unlink()
    for name, piece in (scenery or {}).items():
        write_atomic(folder / "scenery" / f"{name}.json", piece)
    for kind, new in (("motion", motions), ("cards", corrected or {})):
        for stale in (folder / kind).glob("[0-9a-f]" * 64 + ".json"):
            if stale.stem not in new:
                stale.unlink()
        for card, file in new.items():
            write_atomic(folder / kind / f"{card}.json", file.read_bytes())
    stored = _Stored(schema_version=_SCHEMA, cards=dict(entries), files=dict(files or {}))
    write_json(folder / "report.json", stored.model_dump(exclude_none=True))
