"""`hylo.bench`: every public name, imported on first use, explained, and with errors in Python's terms."""

import inspect
import pickle
import re
import subprocess
import sys
from dataclasses import is_dataclass

import pytest

from hylo import bench
from support import ROOT, hylo


def python(script):
    return subprocess.check_output([sys.executable, "-c", script], text=True).split()


def test_it_imports_nothing_until_asked():
    loaded = "print(*sorted({'numpy', 'pydantic', 'scipy', 'mujoco', 'jinja2'} & set(sys.modules)) or ['-'])"
    assert python(f"import sys, hylo.bench; {loaded}; hylo.bench.Frame; {loaded}") == ["-", "numpy"]


def test_every_name_is_the_function_or_class_itself():
    assert len(bench.__all__) > 50 and dir(bench) == bench.__all__
    assert [name for name in bench.__all__ if inspect.ismodule(getattr(bench, name))] == []
    assert pickle.loads(pickle.dumps(bench.verify)) is bench.verify
    assert not hasattr(bench, "no_such_name")


def callables():
    for name in bench.__all__:
        thing = inspect.unwrap(getattr(bench, name))
        if inspect.isfunction(thing) or is_dataclass(thing):
            yield name, thing
        for method in vars(thing) if isinstance(thing, type) else ():
            if (
                not method.startswith(("_", "model_"))
                and inspect.isroutine(found := getattr(thing, method))
                and callable(found)
            ):
                yield f"{name}.{method}", found


def test_every_argument_is_in_its_docstring():
    missing = [
        f"{name}({argument})"
        for name, thing in callables()
        for argument in inspect.signature(thing).parameters
        if argument != "self" and not re.search(rf"^ +{argument}: \S", thing.__doc__ or "", re.MULTILINE)
    ]
    assert missing == []


@pytest.mark.parametrize(
    ("call", "argument", "words"),
    [
        (lambda: bench.Execution(episode_timeout=0.0), "episode_timeout", ["--episode-timeout", "0"]),
        (lambda: bench.Execution(address="x"), "address", ["--address", "x"]),
        (lambda: bench.run_protocol("mujoco-reach", "baseline.random", " "), "name", ["--name", " "]),
        (lambda: bench.run_protocol("mujoco-reach", "{", "n"), "policy", ["--policy", "{"]),
    ],
)
def test_python_names_the_argument_and_the_command_line_its_flag(call, argument, words):
    with pytest.raises(bench.BadInput, match=f"^{argument}") as caught:
        call()
    done = hylo(
        "bench", "run", "mujoco-reach", "--policy", "baseline.random", "--name", "n", *words, status=2
    )
    assert done.stderr == f"error: {words[0]}{str(caught.value).removeprefix(argument)}\n"


def test_no_message_outside_the_command_line_begins_with_a_flag():
    files = [
        path for top in ("runner", "site") for path in (ROOT / top).rglob("*.py") if "cli" not in path.parts
    ]
    flagged = re.compile(r"""(Bad\w+\(|Failed\(|Fault\(|busy=)\s*f?["']--""")
    assert len(files) > 100 and [path.name for path in files if flagged.search(path.read_text())] == []
