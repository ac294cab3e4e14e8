"""Reading the log, or the console, of OpenVLA's `run_libero_eval.py` and its forks, openpi's among them."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from hylo.core.errors import BadInput
from hylo.results.importers.result_file import ResultFile, Trial

# They seed the scene differently, with 0 and 7, which moves the fixtures. So their episodes do not pair.
TOOLS = OPENVLA, OPENPI = "openvla", "openpi"

_TASKS = {"libero_spatial": 10, "libero_object": 10, "libero_goal": 10, "libero_10": 10, "libero_90": 90}
_REPEATS_INSTRUCTIONS = "libero_90"
_LONGEST = 2000  # characters that are read of a message

_ESCAPES = re.compile(r"\x1b(?:\[[0-9;?]{0,40}[A-Za-z]|\][^\x07\x1b]{0,500}(?:\x07|\x1b\\))")
_BAR = re.compile(r"\d{1,3}%\|[^|]{0,300}\| *\d+/\d+ \[[^\]]{0,200}\]")
_CONSOLE_PREFIX = "| >>"
_SOURCE = re.compile(r"(?:^| )[\w-]+\.py:\d+$")
_MESSAGES = {
    "suite": r"Task suite: (?:\w+\.)?(\w+)",
    "task": r"Task: (.+)",
    "episode": r"Starting episode (\d{1,9})\b.*",
    "verdict": r"Success: ((?i:true|false))",
    "episodes": r"(?:# episodes completed so far|Total episodes): (\d{1,9})",
    "successes": r"# successes: (\d{1,9}) \(.*\)",
    "total": r"Total successes: (\d{1,9})",
    "task_end": r"Current total success rate: (.+)",
    "openpi": r"((?:Total success rate: [\d.]+|Waiting for server at \S+))",
    "error": r"(?:Caught exception|Episode error):(.*)",
    "own_starts": r"Using initial states from (.+)",
}
# A message begins its line, or follows a logger's prefix.
_MESSAGE = re.compile(
    r"(?:^|[\]|>:-] ?|INFO )(?:{})$".format(
        "|".join(f"(?P<{kind}>{form})" for kind, form in _MESSAGES.items())
    )
)


def is_openvla_log(raw: bytes) -> bool:
    return any(kind in ("episode", "verdict") for _, kind, _ in _messages(raw))


def read_openvla(raw: bytes, path: Path, suite: str | None) -> ResultFile:
    """Episode N of a task begins in its stored start N − 1, which is its number here."""
    log = _Log()
    # With two handlers, a logger writes each message twice.
    for (kind, value), repeats in groupby(_messages(raw), lambda message: message[1:]):
        try:
            log.add(kind, value)
        except ValueError as error:
            raise BadInput(f"{path}, line {next(repeats)[0]}: {error}") from None
    suite = log.suite or (suite and suite.lower().replace("-", "_"))
    trials = (
        log.trials if suite == _REPEATS_INSTRUCTIONS else [one._replace(task_id=None) for one in log.trials]
    )
    gaps = []
    if log.running:
        gaps.append(f"{path.name} is cut off in episode {log.running.number + 1} of {log.running.task!r}")
    elif not log.closed:
        gaps.append(f"{path.name} ends without its totals, so it may be cut off")
    # Only openpi's script logs through the root logger, and it never gives the total of successes.
    is_openpi = log.openpi or (b"INFO:root:Starting episode" in raw and b"Total successes" not in raw)
    return ResultFile(
        OPENPI if is_openpi else OPENVLA,
        None,
        suite,
        not log.own_starts,
        {"max_steps": None} | ({"starts": "custom"} if log.own_starts else {}),
        trials,
        planned=max((trial.number + 1 for trial in trials), default=None),
        planned_tasks=_TASKS.get(suite or ""),
        gaps=tuple(gaps),
    )


class _Log:
    """Takes a log's messages in order. It raises ValueError for one that does not fit those before."""

    def __init__(self) -> None:
        self.suite: str | None = None
        self.trials: list[Trial] = []
        self.running: Trial | None = None
        self.closed = self.own_starts = self.openpi = False
        self._task: str | None = None
        self._scenes: Counter[str] = Counter()  # how often each instruction has begun again
        self._solved, self._failed = 0, False

    def add(self, kind: str, value: str) -> None:
        match kind:
            case "suite" if self.trials or self.running:
                raise ValueError("a second run begins here. Save each run in a file of its own")
            case "suite":
                self.suite = value.lower()
            case "task":
                self._task = unicodedata.normalize("NFC", value)
            case "episode":
                self._begin(int(value) - 1)
            case "error":
                self._failed = True
            case "verdict":
                # The script counts an exception as a failure. Here it is unscored, as for other tools.
                self._end(True if value.lower() == "true" else None if self._failed else False)
            case "episodes":
                self._check(int(value), len(self.trials), "episodes")
            case "successes" | "total":
                self._check(int(value), self._solved, "successes")
            case "own_starts":
                self.own_starts = True
            case "openpi":
                self.openpi = True
        self.closed |= kind in ("total", "task_end")

    def _begin(self, number: int) -> None:
        if self.running:
            self._end(None)
        if self._task is None or number < 0:
            raise ValueError("an episode needs a `Task:` line before it, and a number from 1")
        if not self.trials or self.trials[-1].task != self._task or self.trials[-1].number >= number:
            self._scenes[self._task] += 1
        self.running = Trial(self._task, number, None, task_id=self._scenes[self._task])
        self._failed = self.closed = False

    def _end(self, solved: bool | None) -> None:
        if not self.running:
            raise ValueError(
                "this outcome has no `Starting episode` line. The log's beginning may be cut off"
            )
        self.trials.append(self.running._replace(solved=solved))
        self.running, self._solved = None, self._solved + bool(solved)

    @staticmethod
    def _check(stated: int, found: int, what: str) -> None:
        if stated != found:
            raise ValueError(
                f"its totals do not agree: it counts {stated} {what}, but lists {found} up to here. A part "
                "was cut off or edited, or two runs are mixed. Import the script's own log file, whole"
            )


def _messages(raw: bytes) -> Iterator[tuple[int, str, str]]:
    """The line, kind and value of each message that we know."""
    for number, text in _unwrapped(raw.decode(json.detect_encoding(raw), "replace")):
        if (found := _MESSAGE.search(text)) and found.lastgroup and found.lastindex:
            yield number, found.lastgroup, found[found.lastindex + 1]


def _unwrapped(text: str) -> Iterator[tuple[int, str]]:
    """Each line, without progress bars. On the console, a message goes on over indented lines."""
    first, message, wraps = 0, "", False
    for number, whole in enumerate(text.split("\n"), 1):
        for piece in whole.split("\r"):
            line = _BAR.sub("", _ESCAPES.sub("", piece[:_LONGEST]))
            _, prefix, rest = line.rpartition(_CONSOLE_PREFIX)
            words = _SOURCE.sub("", " ".join(rest.split()))
            if wraps and not prefix and (line.expandtabs()[:8].isspace() or not words):
                message = f"{message} {words}".strip()[:_LONGEST]
            else:
                yield first, message
                first, message, wraps = number, words, bool(prefix)
    yield first, message
