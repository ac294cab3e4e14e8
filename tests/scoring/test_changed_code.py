"""Episodes from before and after a change to a lab's own code never end up in one card."""

import json
from pathlib import Path

import pytest

from hylo.bench import Scorecard, run_protocol
from support import DOUBLES, SUPPORT, double, hylo, small_reach, write_protocol

pytestmark = pytest.mark.slow

GUARD = """
class Guard:
    def check(self, description): pass
    def apply(self, actions, state, last): return actions * 1.0
"""
OWN = {
    "benchmark": {"type": "tasks.py:PointBenchmark", "params": {"seeds": 4}},
    "env": {"type": "sim.py:Point"},
    "safety": {"guards": [{"type": "guard.py:Guard"}]},
}
REMOTE = OWN | {"env": {"type": "sim:Point", "remote": {}}}
GYMNASIUM = {
    "benchmark": {"type": "gymnasium", "params": {"tasks": ["Slider-v0"], "max_steps": 3, "validation": 2}},
    "env": {
        "type": "gymnasium",
        "params": {"module": "lab_gym.py", "success_key": "is_success", "seed_kwarg": "seed"},
    },
}


@pytest.fixture(autouse=True)
def _lab():
    files = {
        "tasks.py": DOUBLES.read_text(),
        "sim.py": f"from physics import MASS\n{DOUBLES.read_text()}",
        "physics.py": "MASS = 1",
        "guard.py": GUARD,
        "lab_gym.py": (SUPPORT / "gym_doubles.py").read_text(),
        "notes.py": "",
    }
    for name, text in files.items():
        Path(name).write_text(text)


def run(*more, status=0):
    return hylo(
        "bench", "run", "lab.yaml", "--policy", "baseline.random", "--name", "p", *more, status=status
    )


def edit(file):
    Path(file).write_text(f"{Path(file).read_text()}\nEDITED = True\n")


@pytest.mark.parametrize(
    ("fields", "file", "what"),
    [
        (OWN, "sim.py", "the simulator's source"),
        (OWN, "physics.py", "the simulator's source"),
        (OWN, "tasks.py", "the benchmark's source"),
        (OWN, "guard.py", "a guard's source"),
        (REMOTE, "physics.py", "the simulator's source"),
        (GYMNASIUM, "lab_gym.py", "the simulator's source"),
    ],
    ids=["simulator", "its-import", "benchmark", "guard", "in-a-runtime", "gymnasium"],
)
def test_merge_and_resume_refuse_after_an_edit(fields, file, what):
    write_protocol(Path("lab.yaml"), small_reach(**fields))
    run("--shard", "1/2")
    edit(file)
    assert f"since {what} changed" in run("--shard", "1/2", "--resume", status=2).stderr
    run("--shard", "2/2")
    assert hylo("bench", "merge", *Path("runs").iterdir(), status=2).stderr.count(what) == 1
    assert not Path("scorecards").exists()


def test_where_a_shard_ran_and_unrelated_edits_do_not_matter():
    write_protocol(Path("lab.yaml"), small_reach(**OWN))
    run("--shard", "1/3")
    edit("notes.py")
    run("--shard", "2/3", "--workers", 2)
    run("--shard", "3/3", "--set", "env.remote={}")
    card = Scorecard.load(json.loads(hylo("bench", "merge", *Path("runs").iterdir()).stdout)["scorecard"])
    assert {part: list(files) for part, files in card.code["sources"].items()} == {
        "benchmark": ["tasks.py"],
        "environment": ["sim.py", "physics.py"],
        "guard 1": ["guard.py"],
    }


def test_a_run_builds_its_benchmark_once():
    counted = "\nPointBenchmark.tasks = lambda self: open('built', 'a').write('x') and [Task('point', 2)]\n"
    Path("tasks.py").write_text(DOUBLES.read_text() + counted)
    run_protocol(small_reach(**OWN), double("NoisyBlock"), "p")
    assert Path("built").read_text() == "x"
