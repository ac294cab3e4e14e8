"""The manual and the program show the same names, and the changelog names each that a release loses.

`stored/public.txt` is what the last release offered. A release replaces it with what this file prints.
"""

import ast
import inspect
import pkgutil
import re
import tomllib
from dataclasses import is_dataclass

import pytest
import typer
from pydantic import BaseModel

from hylo import bench
from hylo.cli.app import build_app
from hylo.core.plugins import registered
from support import ROOT

PAGES = {path.name: path.read_text() for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}
del PAGES["architecture.md"]  # it is about the private names
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
RENEW = "PYTHONPATH=tests python tests/release/test_public_names.py > tests/stored/public.txt"


def commands(command=None, path="hylo"):
    command = command or typer.main.get_command(build_app())
    if not hasattr(command, "commands"):
        yield path, command
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{path} {name}")


def flags(command):
    options = [param for param in command.params if param.param_type_name == "option" and not param.hidden]
    return {flag for param in options for flag in param.opts}


def built_in_types():
    for kind in ("policy", "environment", "benchmark", "guard", "perturbation"):
        yield from ((kind, name, info) for name, info in registered(kind).items() if info.builtin)


def exists(path):
    try:
        pkgutil.resolve_name(path)
    except (ImportError, AttributeError):
        return False
    return True


def paths_in(text):
    """The dotted names that a page shows or imports."""
    paths = set(re.findall(r"(?<![\w/.])hylo\.(?:bench|core|site)(?:\.\w+)+", text))
    for module, names in re.findall(r"from (hylo\.[\w.]+) import (\([^)]*\)|[\w, ]+)", text):
        paths |= {f"{module}.{name}" for name in re.findall(r"\w+", names)}
    return paths


def test_the_manual_shows_each_exported_name_and_no_other():
    exported, _, results = PAGES["api-reference.md"].partition("\n## Results\n")
    shown, returned = (set(re.findall(r"^### `(\w+)`", text, re.MULTILINE)) for text in (exported, results))
    assert set(bench.__all__) - returned == shown  # a result's type need not be exported
    assert [path for text in PAGES.values() for path in paths_in(text) if not exists(path)] == []


def test_the_manuals_programs_give_arguments_that_exist():
    checked = 0
    for text in (text for name, text in PAGES.items() if name != "api-reference.md"):
        imported = {path.removeprefix("hylo.bench.") for path in paths_in(text)} & set(bench.__all__)
        for program in re.findall(r"^```python.*?\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
            for call in ast.walk(ast.parse(program)):
                if isinstance(call, ast.Call) and (name := ast.unparse(call.func)) in imported:
                    keywords = {keyword.arg: None for keyword in call.keywords if keyword.arg}
                    inspect.signature(getattr(bench, name)).bind_partial(*call.args, **keywords)
                    checked += 1
    assert checked > 20


def test_the_manual_lists_each_command_and_flag_and_no_other():
    listed = {}
    for group, section in re.findall(r"^## `(hylo \w+)`\n(.*?)(?=^## )", PAGES["cli.md"], re.M | re.DOTALL):
        for name, rest in re.findall(r"^\| `([a-z][a-z -]*[a-z])([ `].*?) \| ", section, re.MULTILINE):
            inherited = listed["hylo bench run"] if "options of `run`" in rest else set()
            listed[f"{group} {name}"] = set(re.findall(r"--[a-z-]+", rest)) | inherited
    assert listed == {path: flags(command) for path, command in commands()}


def test_the_manuals_commands_give_flags_that_exist():
    manual = "\n".join(PAGES.values()).replace("\\\n", " ")
    given = [
        (path, flag, flags(command) | {"--help"})
        for path, command in commands()
        for words in re.findall(rf"{path} ([^`|#;&\n]*)", manual)
        for flag in re.findall(r"--[a-z-]+", words)
    ]
    assert len(given) > 100 and [(path, flag) for path, flag, known in given if flag not in known] == []


def parameters(name, thing, by_position=True):
    for place, param in enumerate(inspect.signature(thing).parameters.values()):
        position = place if by_position and param.kind is not param.KEYWORD_ONLY else "*"
        default = "" if param.default is param.empty else f"={param.default!r}"
        yield f"{name} {position} {param.name}{default}"


def offered():
    """A line for each thing that a program or a stored spec can rely on."""
    for path, command in commands():
        yield path
        yield from (f"{path} {flag}" for flag in flags(command))
        arguments = [param for param in command.params if param.param_type_name == "argument"]
        yield from (f"{path} argument {place}" for place in range(len(arguments)))
    yield from paths_in(PAGES["api.md"])
    for name in {*bench.__all__, *re.findall(r"^```python\n(\w+\.\w+)", PAGES["api-reference.md"], re.M)}:
        if exists(path := f"hylo.bench.{name}"):  # a result's type need not be exported
            yield path
            thing = pkgutil.resolve_name(path)
            if isinstance(thing, type) and issubclass(thing, BaseModel):
                yield from (f"{path} * {field}" for field in thing.model_fields)
            elif inspect.isfunction(thing) or inspect.ismethod(thing) or is_dataclass(thing):
                yield from parameters(path, thing)
    for kind, name, info in built_in_types():
        yield f"type {kind} {name}"
        yield from parameters(f"type {kind} {name}", info.load(), by_position=False)


def words_for(line):
    """What a line of the changelog must show to name it. A module that is gone stands for all its names."""
    module = line.rpartition(".")[0]
    if re.fullmatch(r"hylo\.\w+\.[a-z_]+\.\w+", line) and not exists(f"{module}:"):
        return {module}
    words = re.sub(r"^hylo\.bench\.(?=\w+( |$)|[A-Z])", "", line.partition("=")[0]).split()
    return {word for word in words if not word.isdigit()} - {"hylo", "bench", "type", "argument", "*"}


def unannounced(released, current, changes):
    """What is gone or changed, unless one line of `changes` names it, or names what it belonged to."""
    kept = {*current, *(line.partition("=")[0] for line in current)}  # it may have become optional
    gone = {line for line in released if line not in kept and (" " in line or not exists(line))}
    code = [set(re.findall(r"[\w./-]+", " ".join(line.split("`")[1::2]))) for line in changes.splitlines()]

    wholes = [line for line in gone if not any(line.startswith(f"{whole} ") for whole in gone)]
    return sorted(line for line in wholes if not any(words_for(line) <= words for words in code))


def test_what_the_last_release_offered_stays_or_is_in_the_changelog():
    release, *released = (ROOT / "tests" / "stored" / "public.txt").read_text().splitlines()
    since = (ROOT / "CHANGELOG.md").read_text().partition(f"\n## {release}\n")[0]
    assert set(re.findall(r"^## (.+)", since, re.MULTILINE)) <= {VERSION}, f"at a release, run: {RENEW}"
    assert unannounced(released, set(offered()), since) == [], "give the upgrade step in CHANGELOG.md"


@pytest.mark.parametrize(
    ("lost", "announcement"),
    [
        ("hylo.bench.vanished", "`vanished(x)`"),
        ("hylo.bench.old.compare", "`hylo.bench.old`"),
        ("hylo.bench.compare 9 tail=2", "`compare(tail=...)`"),
        ("hylo bench run --fast", "`run --fast`"),
        ("type guard keep_out * margin", "the `guard` `keep_out` has no `margin`"),
    ],
)
def test_a_loss_is_noticed_until_the_changelog_names_it(lost, announcement):
    others = "`compare`, `run` and `keep_out` vanished\n`--fast`, `tail`, `margin` and `old`"
    assert unannounced([lost, "hylo.bench.compare"], set(), others) == [lost]
    assert unannounced([lost], set(), announcement) == []


if __name__ == "__main__":
    print(VERSION, *sorted(set(offered())), sep="\n")
