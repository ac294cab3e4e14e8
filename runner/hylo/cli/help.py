"""`--help` in the manual's notation. Typer's own shows Python's types, and changes with its version."""

from collections import defaultdict
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

# What a flag's value is called, by the flag's last word, where that word itself would not do.
_VALUES = {"notes": "TEXT", "out": "DIR", "timeout": "SECONDS"}
_VALUES |= dict.fromkeys(("episodes", "seed", "steps", "workers", "worker"), "N")


def use_plain_help(app: typer.Typer) -> None:
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        assert group.typer_instance
        group.cls = Group
        use_plain_help(group.typer_instance)


class _Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        needed = [_spelling(one) for one in self.params if one.param_type_name == "option" and one.required]
        arguments = [_spelling(one) for one in self.params if one.param_type_name == "argument"]
        return [*arguments, *needed, "[OPTIONS]"]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write(self, ctx, formatter, {})


class Group(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        commands = defaultdict(list)
        for name, command in self.commands.items():
            commands[_panel(command) or "Commands"].append((name, _summary(command)))
        _write(self, ctx, formatter, commands)


def _write(command: Any, ctx: Any, formatter: Any, sections: dict[str, list[tuple[str, str]]]) -> None:
    command.format_usage(ctx, formatter)
    formatter.write_paragraph()
    formatter.write_text(command.help or "")
    sections = defaultdict(list, sections)
    for one in command.get_params(ctx):
        kind = "Arguments" if one.param_type_name == "argument" else "Options"
        sections[_panel(one) or kind].append((_spelling(one), _explanation(one)))
    for title, rows in sections.items():
        with formatter.section(title):
            formatter.write_dl(rows)


def _spelling(param: Any) -> str:
    if param.param_type_name == "argument":
        name = param.metavar or param.name.upper()
        return str(name if param.required or name.startswith("[") else f"[{name}]")
    if param.is_flag:
        return str(param.opts[0])
    word = param.opts[0].rpartition("-")[2]
    return f"{param.opts[0]} {param.metavar or _VALUES.get(word, word.upper())}"


def _explanation(param: Any) -> str:
    default = param.show_default if isinstance(param.show_default, str) else param.default
    notes = [
        "May be repeated." if param.multiple and param.param_type_name == "option" else "",
        "" if default is None or default is False else f"Default: {default}.".replace(" ..", " this folder."),
        f"Or set {param.envvar}." if param.envvar else "",
    ]
    return " ".join(filter(None, [param.help, *notes]))


def _panel(thing: Any) -> str | None:
    panel = getattr(thing, "rich_help_panel", None)
    return panel if isinstance(panel, str) else None


def _summary(command: Any) -> str:
    return " ".join((command.help or "").partition("\n\n")[0].split())
