"""Retries and blame follow from what happened to a policy, whatever its error says."""

import json
import sys
from pathlib import Path

import pytest

from hylo.bench import Execution, run_protocol, stress
from support import point

DIED = "ended when the policy's process died"
POLICY = """
import os, signal

class Fails:
    '''Its first episode ends as `how` says. It notes each time that it gets there.'''

    def __init__(self, how, words=""):
        self.how, self.words = how, words

    def reset(self, episode):
        self.doomed = not os.path.exists("first") or open("first").read() == str(episode.noise_seed)
        if self.doomed:
            open("first", "w").write(str(episode.noise_seed))

    def act(self, obs):
        if not self.doomed:
            return [1, 0, 0]
        open("tries", "a").write("x")
        if self.how == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.how == "exit":
            os._exit(7)
        # A record keeps the last 8,000 characters, so these words come first there, and no traceback.
        raise RuntimeError(self.words.ljust(7999) + ".")
"""
PLACES = {
    "here": Execution(),
    "worker": Execution(isolated=True),
    "runtime": Execution(),
}


def failing(place, **params):
    Path("mine.py").write_text(POLICY)
    if place == "runtime":
        return {
            "type": "remote",
            "params": {"ref": "mine.py:Fails", "params": params, "python": sys.executable},
        }
    return {"type": "mine.py:Fails", "params": params}


def first_episode(policy, place):
    """Its kind of fault, its ending on the card, and how often it was played."""
    card, _ = run_protocol(point(seeds=2), policy, "p", execution=PLACES[place])
    first, second = json.loads(Path(card.run_dir, "evallog.json").read_text())["episodes"]
    assert (first["status"], second["fault"]) == ("error", None)
    return first["fault"], card.evidence.endings[first["key"]], len(Path("tries").read_text())


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("words", ["the policy's process died of SIGKILL", "the watchdog fired"])
def test_an_error_that_is_worded_like_another_fault_is_only_an_error(place, words):
    found = first_episode(failing(place, how="raise", words=words), place)
    assert found == ("other", "ended on an error of the policy", 1)


@pytest.mark.parametrize("place", ["worker", "runtime"])
@pytest.mark.parametrize(("how", "kind", "tries"), [("kill", "killed", 2), ("exit", "died", 1)])
def test_a_death_keeps_its_kind_and_only_a_kill_gets_a_second_try(place, how, kind, tries):
    assert first_episode(failing(place, how=how), place) == (kind, DIED, tries)


def test_stress_keeps_a_card_whose_error_is_only_worded_like_a_death():
    policy = failing("here", how="raise", words="the policy's process died")
    for _ in range(2):
        stress(point(seeds=3), policy, "p", axes=["no-instruction"])
    assert len(list(Path("runs").iterdir())) == 2 and Path("tries").read_text() == "xx"
