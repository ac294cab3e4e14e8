"""Measures, from a simulator's frames to the card, `check` and `verify`."""

import time

import numpy as np
import pytest

from hylo.bench import Scorecard, check, read_episode, run_protocol, verify
from hylo.store.report import Report
from support import double, ik, small_reach
from support.labs import FIRST, edit, errors, own, put, scored, start_lab


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


def test_smoothness_is_the_mean_change_of_the_executed_actions():
    card, _ = run_protocol(small_reach(), double("Noisy"), "noisy")
    assert card.evidence.measures["action_change"].keys() == card.episodes.keys()
    for key, value in card.evidence.measures["action_change"].items():
        executed = read_episode(card.run_dir, key)[1]["executed"][:-1]
        assert value == pytest.approx(np.linalg.norm(np.diff(executed, axis=0), axis=1).mean(), rel=1e-4)
    assert not card.evidence.info("action_change").higher_is_better


@pytest.mark.slow
def test_the_policys_time_is_kept_apart_from_the_evidence():
    class Slow:
        def act(self, obs):
            time.sleep(0.002)
            return [0, 0]

    first, second = (run_protocol(small_reach(1), Slow(), name)[0] for name in "ab")
    assert first.code["evidence"] == second.code["evidence"]
    assert first.code["policy_time"]["ms_per_call"] >= 2 and first.code["policy_time"]["batch_size"] == 1


def test_a_crash_is_named_without_its_message():
    card, path = run_protocol(small_reach(10), double("Faulty"), "faulty")
    crashed = [key for key, outcome in card.episodes.items() if outcome is None]
    assert crashed and card.evidence.endings == dict.fromkeys(
        crashed, "ended when the policy raised KeyError"
    )
    assert "my own bug" not in path.read_text()
    assert card.evidence.measures["action_change"].keys() == card.episodes.keys() - set(crashed)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (put("code", "evidence", "measures", "action_change", "x#1", 0), "there is no scored episode x#1"),
        (put("code", "evidence", "measures", "luck", {FIRST: 1}), "measure_info: it lacks luck"),
        (put("code", "evidence", "endings", {FIRST: "slipped"}), "there is no unsolved episode"),
    ],
)
def test_check_holds_measures_to_the_episodes(change, fault):
    start_lab()
    edit(scored(ik(0.3), "ik", replay=False), change)
    assert fault in "".join(errors(check()))


@pytest.mark.slow
def test_verify_derives_measures_and_allows_for_another_processor():
    start_lab()
    honest = scored(own("Noisy"), "honest")

    def changed(measure, factor, processor=None):
        def change(card):
            values = card["code"]["evidence"]["measures"][measure]
            values |= {key: value * factor for key, value in values.items()}
            card["code"]["processor"] = processor or card["code"]["processor"]

        edit(honest, change)
        result = verify([honest], out="report")
        counted = Scorecard.load(Report.load("report").counted(honest))
        honest.write_text(original)
        return result, counted

    original = honest.read_text()
    for measure in ("action_change", "goal_distance"):
        assert f"code.evidence.measures.{measure}" in errors(changed(measure, 0.99)[0])[0]
        drifted, counted = changed(measure, 0.5, "another")
        assert (drifted.faults, drifted.levels[honest].level) == ([], "replayed")
        assert counted.evidence.measures == Scorecard.load(honest).evidence.measures

    edit(
        honest,
        lambda card: [card["code"]["evidence"].pop(k) for k in ("measures", "measure_info", "endings")],
    )
    assert verify([honest]).levels[honest].level == "replayed"
