"""What a release offered and stored keeps working. `stored/` is only ever added to.

After adding a public name or flag, record it with `make public-names`.
"""

import inspect
import json
import pkgutil
import re
import shutil
from dataclasses import is_dataclass
from pathlib import Path

import pytest
import typer
from pydantic import BaseModel

from hylo.bench import (
    build_site,
    check,
    load_protocol,
    merge_runs,
    read_episode,
    run_protocol,
    show_profile,
    verify,
)
from hylo.cli.app import build_app
from hylo.core.plugins import registered
from hylo.core.scorecard import Scorecard
from hylo.results.importers.cards import import_faults
from support import ROOT, hylo

STORED = ROOT / "tests" / "stored"
PUBLIC = STORED / "public.txt"
METHODS = {
    "Scorecard": ["load", "save"],
    "Protocol": ["digest", "measured", "episode_keys"],
    "Episode": ["rng"],
    "ActionSpace": ["dim"],
    "Policy": ["act"],
    "BatchedPolicy": ["act_batch"],
    "Environment": ["describe", "reset", "step", "close"],
    "Benchmark": ["tasks", "seeds"],
}


def commands(command=None, path="hylo"):
    command = command or typer.main.get_command(build_app())
    yield path, command
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{path} {name}")


def flags(command):
    return [flag for param in command.params if param.param_type_name == "option" for flag in param.opts]


def signature_lines(name, thing):
    yield name
    if isinstance(thing, type) and issubclass(thing, BaseModel):
        yield from (f"{name}.{field}" for field in thing.model_fields)
    elif callable(thing) and (inspect.isroutine(thing) or is_dataclass(thing) or name.startswith("type ")):
        for place, param in enumerate(inspect.signature(thing).parameters.values()):
            position = "*" if param.kind is param.KEYWORD_ONLY or name.startswith("type ") else place
            default = "" if param.default is param.empty else f"={param.default!r}"
            yield f"{name} {position} {param.name}{default}"


def surface():
    for path, command in commands():
        yield path
        yield from (f"{path} {flag}" for flag in flags(command))
        arguments = [param for param in command.params if param.param_type_name == "argument"]
        yield from (f"{path} argument {place}" for place in range(len(arguments)))
    for name in re.findall(r"`(hylo\.\w+\.\w+\.\w+)`", (ROOT / "docs" / "api.md").read_text()):
        yield from signature_lines(name, thing := pkgutil.resolve_name(name))
        for method in METHODS.get(name.rpartition(".")[2], []):
            yield from signature_lines(f"{name}.{method}", getattr(thing, method))
    for kind in ("policy", "environment", "benchmark", "guard"):
        for name, info in registered(kind).items():
            if info.builtin:
                yield from signature_lines(f"type {kind} {name}", info.load())


def test_public_names_and_flags_stay():
    released, current = set(PUBLIC.read_text().splitlines()), set(surface())
    assert sorted(released - current) == [], "a program written against a release would break"
    assert sorted(current - released) == [], "record what is new with `make public-names`"


def test_the_manual_lists_every_command_and_flag():
    sections = (ROOT / "docs" / "cli.md").read_text().split("\n## ")
    for path, command in commands():
        if not hasattr(command, "commands"):
            group, name = path.rsplit(maxsplit=1)
            (section,) = [section for section in sections if section.startswith(f"`{group}`")]
            (row,) = re.findall(rf"^\| `{name}[ `].*", section, re.MULTILINE)
            assert [flag for flag in flags(command) if not re.search(f"{flag}[] `]", row)] == [], path


@pytest.fixture
def release(tmp_path):
    """A lab's folder as the first release left it."""
    shutil.copytree(STORED / "0.1", tmp_path, dirs_exist_ok=True)
    return Scorecard.load("scorecards/stored/noise.json")


def test_a_stored_card_checks_and_its_replay_verifies(release):
    assert load_protocol("protocols/stored.yaml").digest == release.protocol_digest
    assert check().passed
    verified = verify(cache="cache")
    levels = {path.stem: entry.level for path, entry in verified.levels.items()}
    assert verified.passed and levels == {"noise": "re-run", "own": "replayed", "other": "self-reported"}
    (imported,) = Path("scorecards").glob("imported-*/other.json")
    assert import_faults(Scorecard.load(imported)) == []


def test_the_same_run_gives_the_stored_noise_and_hashes(release):
    card, _ = run_protocol("protocols/stored.yaml", release.agent, "noise", "again")
    assert (card.config_digest, card.code["evidence"]) == (release.config_digest, release.code["evidence"])


def test_stored_runs_are_read_and_merged(release):
    record, arrays = read_episode(release.run_dir, "random#20000")
    assert len(arrays["state.qpos"]) == record.steps + 1 == release.evidence.steps[record.key] + 1
    merged, _ = merge_runs(Path("shards").iterdir(), "merged")
    assert merged.code["evidence"] == release.code["evidence"]


def test_a_stored_report_and_settings_build_the_site(release):
    assert "Stored board" in build_site(verified="report").read_text()
    boards = [path.read_text() for path in Path("_site").rglob("*.csv")]
    assert any("replayed" in board and "re-run" in board for board in boards)


def test_a_stored_profile_spec_and_weights_open(release, monkeypatch):
    monkeypatch.setenv("HYLO_PROFILE", "profile.yaml")
    assert "MUJOCO_GL: osmesa" in show_profile()
    done = hylo("bench", "run", "protocols/stored.yaml", "--policy", "policy.yaml", "--name", "bc")
    card = Scorecard.load(json.loads(done.stdout)["scorecard"])
    assert card.metrics["n_scored"] == 2 and card.evidence.artifacts


if __name__ == "__main__":
    known = set(PUBLIC.read_text().splitlines()) if PUBLIC.exists() else set()
    PUBLIC.write_text("\n".join(sorted(known | set(surface()))) + "\n")
