"""How a reader makes a card again: the files that it takes, where each comes from, and the commands."""

import json
import shlex
from collections.abc import Container
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from hylo.catalogue.catalogue import installed_catalogue
from hylo.catalogue.policy_spec import REDACTED
from hylo.catalogue.protocol import Protocol
from hylo.catalogue.rerun import model_hash, rerun_spec, why_not_rerun
from hylo.core.errors import BadInput
from hylo.core.nested import rewritten, texts
from hylo.core.plugins import find_plugin, is_builtin, registered, traits_of
from hylo.core.text import board_folders, printable, slug
from hylo.runtimes.recipe import load_recipe
from hylo.site.commits import commit_of
from hylo.site.listing import ListedCard, Listing

FOLDER = "reproduced"  # never `scorecards`, where a run would replace the card that it should check


class Setup(NamedTuple):
    """What a board's protocol needs. `run_as` is a name, or the file that the site publishes."""

    run_as: str
    runtime: str | None
    recipe: str | None  # what `setup` builds the runtime from
    packages: tuple[str, ...]  # plug-ins
    code: tuple[
        str, ...
    ]  # what it names of the leaderboard's repository, or of a package that is unknown here


class Steps(NamedTuple):
    commands: str
    fetch: str | None  # the commands that get the author's code
    committed_later: bool  # that code, so they fetch another commit than the one that ran
    built_in: bool  # the policy, so it takes nothing of its author's
    redacted: bool
    model: str | None  # the name of its file, if it was submitted


def setup_of(listing: Listing) -> Setup | None:
    if (protocol := listing.protocol) is None:
        return None
    guards = [("guard", guard.get("type", "")) for guard in protocol.safety.get("guards") or ()]
    named: list[Any] = [("benchmark", protocol.benchmark.type), ("environment", protocol.env.type), *guards]
    named += [("perturbation", one.type) for one in protocol.perturb if ":" in one.type]
    plugins = [(name, find_plugin(kind, name)) for kind, name in named]
    packages = {
        info.distribution: None for _, info in plugins if info and info.distribution and not info.builtin
    }
    ours = listing.run_as == protocol.name and installed_catalogue().kept(listing.board.info.id)
    runtime = _runtime(protocol)
    code = tuple(name for name, info in plugins if info is None)
    return Setup(protocol.name if ours else "protocol.yaml", runtime, _recipe(runtime), tuple(packages), code)


def published_protocol(protocol: Protocol) -> dict[str, Any]:
    """The measured fields and the runtime's name. Its interpreter and variables are one machine's own."""
    fields = protocol.measured()
    if runtime := _runtime(protocol):
        fields["env"]["remote"] = {"runtime": runtime}
    elif protocol.env.remote:
        fields["env"]["remote"] = {}
    return fields | protocol.model_dump(include={"description", "requires"}, exclude_defaults=True)


def steps_to_make(setup: Setup | None, entry: ListedCard, models: Container[str]) -> Steps | None:
    """None if no command makes this card. `models` has the SHA-256 of each that was submitted."""
    card = entry.card
    if setup is None or card.evidence.imported or entry.agent_type in ("", "object"):
        return None
    agent, model = card.agent, None
    if models and (found := model_hash(card)) in models:
        model = f"{found}.onnx"
        # Not every reader has the sandbox, so the page only offers it.
        agent = rewritten(rerun_spec(agent, Path(model)), _without_sandbox)
    policy, built_in, redacted = _policy(json.dumps(agent))
    name = printable(card.policy)
    naming = shlex.quote(f"--name={name}") if name.startswith("-") else f"--name {shlex.quote(name)}"
    imports = "" if built_in or model else _python_path(card.code.get("python_path"))
    board = board_folders(card.protocol)[0]
    lines = [
        *([f"hylo bench setup {shlex.quote(setup.recipe)}"] if setup.recipe else []),
        f"{imports}hylo bench run {shlex.quote(setup.run_as)} --policy {policy} {naming} --out {FOLDER}",
        f"hylo bench compare {FOLDER}/scorecards/{board}/{slug(name)}.json {entry.slug}.json",
    ]
    fetch, later = None, commit_of({"git_sha": card.code.get("source_commit")})
    if not built_in and not model and entry.source and (sha := later or entry.sha):
        fetch = f"git clone {shlex.quote(entry.source)} source\ncd source\ngit checkout {sha}"
    return Steps("\n".join(lines), fetch, bool(later), built_in, redacted, model)


def _python_path(folders: Any) -> str:
    given = isinstance(folders, list) and folders and all(isinstance(folder, str) for folder in folders)
    return f"PYTHONPATH={shlex.quote(printable(':'.join(folders)))} " if given else ""


def _without_sandbox(key: str, part: Any) -> Any:
    return {name: value for name, value in part.items() if name != "sandbox"} if key == "params" else part


@lru_cache(maxsize=1024)
def _policy(spec: str) -> tuple[str, bool, bool]:
    agent = json.loads(spec)
    return shlex.quote(spec), why_not_rerun(agent) is None, any(REDACTED in text for text in texts(agent))


def _runtime(protocol: Protocol) -> str | None:
    """A card's own copy of a protocol names none, but a built-in simulator declares its own."""
    if protocol.env.remote is None and is_builtin("environment", protocol.env.type):
        return traits_of("environment", protocol.env.type).runtime
    return protocol.runtime


def _recipe(runtime: str | None) -> str | None:
    for name, info in registered("recipe").items() if runtime else ():
        with suppress(BadInput):  # another package's broken recipe is no concern here
            if load_recipe(info).runtime == runtime:
                return name
    return None
