"""The result files that `import` knows. To add a format, add a row to `_READERS`."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from hylo.core.errors import BadInput
from hylo.core.files import read_limited
from hylo.core.parsing import MAX_JSON_BYTES, parse_json
from hylo.results.imported import TRIALS_SUFFIXES
from hylo.results.importers.lerobot import read_lerobot
from hylo.results.importers.openvla import is_openvla_log, read_openvla
from hylo.results.importers.result_file import ResultFile
from hylo.results.importers.vla_eval import read_vla_eval

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


class _File:
    def __init__(self, path: Path) -> None:
        self.path, self.raw = path, read_limited(path, MAX_JSON_BYTES)

    @cached_property
    def data(self) -> dict[str, Any]:
        """Empty unless it holds a JSON object."""
        try:
            data = parse_json(self.raw, str(self.path), allow_nan=True)
        except BadInput as error:
            if self.path.suffix.lower() == ".json":
                raise BadInput(f"{error}. {_FORMATS}") from None
            return {}
        return data if isinstance(data, dict) else {}


class _Reader(NamedTuple):
    about: str
    knows: Callable[[_File], bool]
    read: Callable[[_File, str | None], ResultFile]  # with the benchmark that the user named


_READERS = (
    _Reader(
        "a vla-eval result (JSON with `benchmark` and `tasks`)",
        lambda file: {"benchmark", "tasks"} <= file.data.keys(),
        lambda file, _: read_vla_eval(file.data, file.path),
    ),
    _Reader(
        "lerobot-eval's eval_info.json (with `per_task` or `per_episode`)",
        lambda file: "per_task" in file.data or "per_episode" in file.data,
        lambda file, suite: read_lerobot(file.data, file.path, suite),
    ),
    _Reader(
        "the text log of OpenVLA's or openpi's LIBERO script (with `Starting episode` and `Success:`)",
        lambda file: not file.data and is_openvla_log(file.raw),
        lambda file, suite: read_openvla(file.raw, file.path, suite),
    ),
)
_FORMATS = "`import` reads {}, and a table of trials (a .csv with `policy` and `success`)".format(
    ", ".join(reader.about for reader in _READERS)
)


def read_results(path: Path, suite: str | None) -> ResultFile:
    if path.suffix.lower() in TRIALS_SUFFIXES:
        raise BadInput(f"{path}: a table of trials gives several cards, so `import_trials` reads it")
    if path.suffix.lower() in _WORKBOOKS:
        raise BadInput(
            f'{path}: this is a workbook. Open its sheet of trials, choose File > Save As > "CSV UTF-8", and '
            "import that file"
        )
    if "protocol_digest" in (file := _File(path)).data:
        raise BadInput(f"{path}: this is a scorecard already; copy it into scorecards/ as it is")
    if reader := next((one for one in _READERS if one.knows(file)), None):
        return reader.read(file, suite)
    raise BadInput(f"{path}: this format is unknown. {_FORMATS}")
