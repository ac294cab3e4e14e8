"""Checkpoints as people name them: specs, objects, or a pattern of files with one loader."""

import glob
import inspect
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

from hylo.catalogue.policy_spec import public_agent, read_policy
from hylo.core.errors import BadArgument, listed
from hylo.core.plugins import Spec, plugin_info
from hylo.core.refs import import_ref

MAX_CHECKPOINTS = 1000

Policies = str | os.PathLike[str] | Iterable[Any] | Mapping[str, Any]
Loader = str | Callable[[str], Any]

_WEIGHTS = (".pt", ".pth", ".ckpt", ".safetensors", ".pkl", ".npz")


def named_checkpoints(policies: Policies, loader: Loader | None) -> dict[str, Callable[[], Any]]:
    """For each name, a function that gives the policy. A name is the file or type given, or else the spec."""
    if isinstance(policies, str | os.PathLike) or (isinstance(policies, Mapping) and "type" in policies):
        policies = [policies]
    pairs: list[tuple[str | None, Any]]
    if isinstance(policies, Mapping):
        pairs = [(str(name), given) for name, given in policies.items()]
    else:
        named = (found for given in policies for found in _expanded(given))
        pairs = [(None, found) for one in named for found in ([one] if loader else _agents_in(one))]
    if len(pairs) < 2:
        raise BadArgument(
            "policies: `select` compares two or more checkpoints. To score one, use `evaluate` in Python, or "
            "`hylo bench run --split validation`",
            "--policy",
        )
    if len(pairs) > MAX_CHECKPOINTS:
        raise BadArgument(f"policies: {len(pairs):,} are given; the limit is {MAX_CHECKPOINTS:,}", "--policy")
    read = _as_given if loader is None else _through(loader)
    makers = [read(given) for _, given in pairs]
    names = [name or _name(given, place) for place, (name, given) in enumerate(pairs, 1)]
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise BadArgument(f"policies: {listed(twice)} is given twice", "--policy")
    return dict(zip(names, makers, strict=True))


def _is_plain_text(given: Any) -> bool:
    return isinstance(given, os.PathLike) or (isinstance(given, str) and "{" not in given)


def _name(given: Any, place: int) -> str:
    if _is_plain_text(given):
        return str(given)
    if isinstance(policy := read_policy(given), Spec):
        return json.dumps(public_agent(policy), ensure_ascii=False)
    return f"{type(given).__name__} {place}"


def _agents_in(given: Any) -> Iterator[Any]:
    """A folder stands for its .zip files. One that is still being written must show before any is played."""
    is_folder = _is_plain_text(given) and os.path.isdir(given)  # noqa: PTH112 (which takes any text)
    for one in _expanded(str(Path(glob.escape(str(given)), "*.zip"))) if is_folder else [given]:
        if _is_plain_text(one) and str(one).endswith(".zip") and Path(one).is_file() and not is_zipfile(one):
            raise BadArgument(f"policies: {one} is cut short, or is no zip file; name the others", "--policy")
        yield one


def _expanded(given: Any) -> Iterator[Any]:
    """A pattern's files in the order of their numbers, so that step 900 comes before step 1000."""
    if not _is_plain_text(given) or not re.search(r"[*?[]", text := str(given)) or os.path.lexists(text):
        yield given
        return
    if not (found := glob.glob(os.path.expanduser(text), recursive=True)):  # noqa: PTH111, PTH207
        raise BadArgument(f"policies: no file matches {text}", "--policy")
    yield from sorted(
        found, key=lambda name: [int(t) if i % 2 else t for i, t in enumerate(re.split("([0-9]+)", name))]
    )


def _as_given(given: Any) -> Callable[[], Any]:
    if _is_plain_text(given) and str(given).lower().endswith(_WEIGHTS):
        raise BadArgument(
            f"loader is needed for {given}: name a function from a checkpoint's path to a policy"
        )
    policy = read_policy(given)
    return lambda: policy


def _through(loader: Loader) -> Callable[[Any], Callable[[], Any]]:
    """A loader that is named gives specs, which `run` takes too. A function is called when its turn comes."""
    if isinstance(loader, str):
        argument = _path_argument(loader)

    def read(given: Any) -> Callable[[], Any]:
        if not _is_plain_text(given) or not Path(given).exists():
            raise BadArgument(
                f"policies: with a loader each is a checkpoint's path, and {given!s:.200} is none", "--policy"
            )
        if isinstance(loader, str):
            return partial(Spec, type=loader, params={argument: str(given)})
        return partial(loader, str(given))

    return read


def _path_argument(loader: str) -> str:
    if loader.endswith(".py"):
        raise BadArgument(f"loader {loader}: add the name of the function, as in {loader}:load")
    info = plugin_info("policy", loader)
    function, _ = import_ref(info.reference, builtin=info.builtin)
    arguments = list(inspect.signature(function).parameters.values()) if callable(function) else []
    if not arguments or arguments[0].kind not in (
        arguments[0].POSITIONAL_OR_KEYWORD,
        arguments[0].KEYWORD_ONLY,
    ):
        raise BadArgument(
            f"loader {loader} must take a checkpoint's path as its first argument, as load(path) does"
        )
    return arguments[0].name
