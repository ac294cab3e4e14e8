"""`--help` reads as the manual does, and a flag has one meaning and one spelling."""

import re

import typer
from typer.testing import CliRunner

from hylo.cli.app import build_app


def bench(*words):
    done = CliRunner().invoke(build_app(), ["bench", *map(str, words)], prog_name="hylo")
    assert done.exit_code == 0, done.output
    return done.stdout


def test_no_help_shows_a_python_type():
    names = list(typer.main.get_command(build_app()).commands["bench"].commands)
    for name in [*names, "round seal", "round draw", "round play"]:
        text = bench(*name.split(), "--help")
        assert not re.search(r"<\w|\[\[|\bNone\b|\bFalse\b|\bPosixPath", text), text
    assert bench("table", "--help").startswith("Usage: hylo bench table [DIR]... [OPTIONS]\n")
    assert bench("run", "--help").startswith(
        "Usage: hylo bench run PROTOCOL --policy SPEC --name NAME [OPTIONS]\n"
    )
