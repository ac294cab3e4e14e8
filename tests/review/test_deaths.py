"""Processes are killed as they would be for lack of memory. One death is no verdict on a policy."""

import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from hylo.bench import Execution, Scorecard, check, draw_round, pending, play_round, seal_round, verify
from hylo.catalogue.round import read_round
from hylo.policies.baselines import PlanarIK
from hylo.review.verify import cache
from hylo.runtimes import sandbox
from hylo.store.replay import replay_path
from support import ik, measured, require, small_reach
from support.labs import claiming_model, scored, start_lab
from support.rounds import two_link

pytestmark = pytest.mark.slow

# The arm. While the file `armed` exists, it holds still in its second task until the test has killed what it
# wants to: in a step of its own, or with `in_policy` in a call of planar_ik.
WAITING = """
import os, time
from hylo.envs.arm.reach import PlanarReach
from hylo.policies.baselines import PlanarIK

class Waiting(PlanarReach):
    def __init__(self, in_policy):
        super().__init__()
        self.in_policy, act = in_policy, PlanarIK.act_batch
        if in_policy:
            PlanarIK.act_batch = lambda policy, obs: self.pause() or act(policy, obs)

    def reset(self, task, seeds, render):
        self.steps, self.task = 0, task.id if len(seeds) > 1 else ""  # probes and audits play one seed
        return super().reset(task, seeds, render)

    def step(self, *args):
        self.steps += 1
        if not self.in_policy:
            self.pause()
        return super().step(*args)

    def pause(self):
        if self.steps == 3 and self.task.endswith("random") and os.path.exists("armed"):
            with open("waiting.tmp", "w") as file:
                file.write(str(os.getpid()))
            os.rename("waiting.tmp", "waiting")
            while os.path.exists("waiting"):
                time.sleep(0.01)
"""


@pytest.fixture(autouse=True)
def _sandbox(tmp_path_factory, monkeypatch):
    require(sandbox.why_no_sandbox() is None, "bubblewrap")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


def waiting_lab(in_policy=False):
    Path("waiting.py").write_text(WAITING)
    start_lab(small_reach(env={"type": "waiting.py:Waiting", "params": {"in_policy": in_policy}}))


def models():
    """Those that this test has started, inside their sandboxes."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if process.parent().name() == "bwrap" and any(
                "boot.py" in word for word in process.cmdline()[:5]
            ):
                found.append(process)
    return found


def mid_episode(victim):
    """The model's process, or the one that holds the simulator, once an episode is under way."""

    def find():
        if not Path("waiting").exists():
            return []
        return models() if victim == "model" else [psutil.Process(int(Path("waiting").read_text()))]

    return find


@contextmanager
def killing(find, times=1):
    """Sends SIGKILL to what `find` gives, so many times. It yields the list of kills."""
    kills, over, folder = [], threading.Event(), Path.cwd()

    def watch():
        while len(kills) < times and not over.wait(0.005):
            if victims := find():
                assert {one.pid for one in victims} <= {p.pid for p in psutil.Process().children(True)}
                for process in victims:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
                kills.append(victims)
                if len(kills) == times:
                    (folder / "armed").unlink()
                (folder / "waiting").unlink(missing_ok=True)

    (folder / "armed").touch()
    (thread := threading.Thread(target=watch)).start()
    try:
        yield kills
    finally:
        over.set()
        thread.join()
        (folder / "armed").unlink(missing_ok=True)


VICTIMS = {"model": mid_episode("model"), "worker": mid_episode("worker"), "loading model": models}


def sealed_model():
    waiting_lab()
    claiming_model(scored(two_link("a.onnx"), "mine"), "a.onnx")
    draw_round(path := seal_round("small", local=True))
    return path


def assert_sound(path):
    """The round's card is whole, and a run of its policy gives just the same."""
    card = Scorecard.load("scorecards/small-round-1/mine.json")
    assert not card.evidence.status and read_round(path).results["mine"].solved == card.n_solved > 0
    [entry] = verify("scorecards/small-round-1").levels.values()
    assert entry.level == "re-run" and check().passed


@pytest.mark.parametrize("victim", VICTIMS)
def test_one_death_costs_a_model_nothing_in_a_round(victim):
    path = sealed_model()
    with killing(VICTIMS[victim]) as kills:
        [entry] = play_round(path)["entries"]
    assert len(kills) == 1 and not entry["dropped"]
    assert_sound(path)


def test_a_model_that_dies_in_the_same_episodes_every_time_loses_just_those():
    path = sealed_model()
    with killing(VICTIMS["model"], times=100) as kills:
        play_round(path)
    status = Scorecard.load("scorecards/small-round-1/mine.json").evidence.status
    assert len(kills) == 4 and len(status) == 3 and all("random" in key for key in status)


def test_a_built_in_policy_is_never_blamed_for_its_workers_death(monkeypatch, caplog):
    monkeypatch.setattr(PlanarIK, "act_batch", PlanarIK.act_batch)  # to be put back, if it is patched here
    waiting_lab(in_policy=True)
    apart = Execution(workers=2)
    sound = Scorecard.load(scored(ik(0.3), "mine", replay=False, execution=apart))
    with killing(VICTIMS["worker"]) as kills:
        again = Scorecard.load(scored(ik(0.3), "mine", replay=False, execution=apart))
    assert len(kills) == 1 and measured(again) == measured(sound)

    draw_round(path := seal_round("small", local=True))
    with killing(VICTIMS["worker"], times=100):
        assert play_round(path, workers=2)["entries"][0]["fresh"] is None
    assert "mine is not played: the policy's process died" in caplog.text and check().passed
    with killing(VICTIMS["worker"]) as kills:
        play_round(path, workers=2)
    assert len(kills) == 1
    assert_sound(path)


@pytest.mark.parametrize(
    ("victim", "replay"), [*((victim, True) for victim in VICTIMS), ("model", False)], ids=str
)
def test_one_death_changes_nothing_in_verify(victim, replay):
    waiting_lab()
    card = claiming_model(scored(two_link("a.onnx"), "mine"), "a.onnx")
    if not replay:
        replay_path(card).unlink()
    with killing(VICTIMS[victim]) as kills:
        result = verify()
    assert len(kills) == 1 and result.faults == []
    assert [entry.level for entry in result.levels.values()] == ["re-run"] and pending() == []


@pytest.mark.parametrize("victim", ["model", "loading model"])
def test_deaths_that_repeat_accuse_nobody_and_are_not_cached(victim):
    waiting_lab()
    card = claiming_model(scored(two_link("a.onnx"), "mine"), "a.onnx")
    with killing(VICTIMS[victim], times=2) as kills:
        result = verify()
    assert len(kills) == 2 and result.passed and result.levels[card.absolute()].level == "replayed"
    assert pending() == [card.absolute()] and verify().levels[card.absolute()].level == "re-run"


def test_another_onnx_runtime_plays_the_models_cards_again(monkeypatch):
    start_lab()
    model = claiming_model(scored(two_link("a.onnx"), "model"), "a.onnx")
    scored(ik(0.3), "built-in")
    assert verify().passed and pending() == []
    version = cache.version
    monkeypatch.setattr(cache, "version", lambda name: "0.1" if name == "onnxruntime" else version(name))
    assert pending() == [model.absolute()]
