"""What a session keeps from one protocol to the next, and what each command pays for."""

from pathlib import Path

import pytest

from hylo.bench import BadInput, close_simulators, evaluate, run_protocol
from hylo.core.plugins import Spec
from hylo.scoring.session import Session
from support import changed, point
from support.stress import under

OWN = """
from hylo.bench import Perturbation
from support.doubles import Point

def note(text):
    with open("log", "a") as log:
        print(text, file=log)

class Right:
    def __init__(self):
        note("loaded")

    def act(self, obs):
        return [1, 0, 0]

class Near(Perturbation):
    always_acts = True

    def before_reset(self):
        self.simulator.goal = 1

class Counted(Point):
    def reset(self, *args):
        note("reset")
        return super().reset(*args)
"""
BASE = point(env={"goal": 3})


def noted(text):
    return Path("log").read_text().count(text)


@pytest.fixture
def session():
    Path("own.py").write_text(OWN)
    with Session(BASE, BASE.job(), Spec(type="own.py:Right")) as opened:
        yield opened


def steps_under(session, protocol):
    session.switch(protocol, job := protocol.job())
    [played] = session.play(job.tasks, job.seeds)
    return played.records[0].steps


def test_only_a_variant_of_ours_keeps_the_policy_loaded(session):
    assert (steps_under(session, under(BASE, ("action_delay", {"levels": [2]}))), noted("loaded")) == (5, 1)
    assert (steps_under(session, BASE), noted("loaded")) == (3, 1)
    assert (steps_under(session, point(env={"goal": 4})), noted("loaded")) == (4, 2)
    assert (steps_under(session, under(BASE, ("own.py:Near", {}))), noted("loaded")) == (1, 3)
    assert (steps_under(session, BASE), noted("loaded")) == (3, 4)


@pytest.mark.parametrize("before", [BASE, under(BASE, ("own.py:Near", {}))], ids=["kept", "restarted"])
def test_it_goes_on_after_a_variant_was_refused(session, before):
    steps_under(session, before)
    with pytest.raises(BadInput, match="perturbation blank") as refusal:
        steps_under(session, under(BASE, ("blank", {"inputs": ["nothing"]}), requires=["a GPU"]))
    assert "a GPU" not in str(refusal.value) and steps_under(session, BASE) == 3


def test_only_a_stored_result_has_its_simulator_probed():
    Path("own.py").write_text(OWN)
    benchmark = {"type": "mujoco/reach-v0", "split": "heldout", "params": {"validation": 1}}
    protocol = changed(BASE, benchmark=benchmark, env={"type": "own.py:Counted", "params": {"goal": 3}})
    evaluate(protocol, "own.py:Right")
    close_simulators()
    evaluated = noted("reset")
    card, _ = run_protocol(protocol, "own.py:Right", "p", split="validation")
    assert noted("reset") - evaluated == evaluated + len(card.per_task) and card.code["behaviour"]
