"""Several episodes in flight on a policy server change no episode."""

import itertools
import json
import logging
import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from hylo.bench import (
    BadInput,
    Execution,
    Protocol,
    Scorecard,
    evaluate,
    load_protocol,
    merge_runs,
    read_episode,
    run_protocol,
    run_shard,
    stress,
)
from hylo.catalogue.variants import standard_variant, standard_variants
from support import double, hylo, measured, point, small_reach, write_protocol
from support.meta_world import small_camera_board, use_metaworld
from support.servers.served import ik
from support.stand_in import serving

REALTIME = load_protocol("mujoco-reach-realtime").timing.model_dump()


def smoothing(obs, memory):
    """It remembers its last action, and its chunks differ in length."""
    memory["last"] = 0.5 * memory.get("last", 0.0) + 0.5 * ik(obs, 0.1)
    return np.tile(memory["last"], (24 + int(abs(obs["qpos"][0]) * 1e3) % 3, 1))


def score(server, protocol=None, name="p", params=None, **options):
    return run_protocol(protocol or small_reach(5), server.spec(**params or {}), name, **options)[0]


def assert_same(card, other):
    assert measured(card) == measured(other) and card.agent == other.agent
    for key in card.episodes:
        (_, ours), (_, theirs) = (read_episode(one.run_dir, key) for one in (card, other))
        assert ours.keys() == theirs.keys()
        for name in ours:
            np.testing.assert_array_equal(ours[name], theirs[name], err_msg=name)


@pytest.mark.parametrize(
    "protocol",
    [small_reach(3), small_reach(3, timing=REALTIME), standard_variant(small_reach(3), "action-noise")],
    ids=["sync", "realtime", "noise"],
)
def test_it_changes_no_episode_and_no_digest(protocol):
    with serving(smoothing, seconds=0.001) as server:
        alone = score(server, protocol)
        assert server.most_in_flight == 1 and len(set(alone.evidence.steps.values())) > 1
        assert_same(score(server, protocol, params={"concurrency": 4}), alone)
        assert 1 < server.most_in_flight <= 4


def test_a_wrapper_has_a_state_for_each_episode():
    def wrapped(**params):
        spec = {"type": "temporal_ensemble", "params": {"policy": server.spec(**params)}}
        return run_protocol(small_reach(2), spec, "p")[0]

    with serving(smoothing) as server:
        assert_same(wrapped(concurrency=3), wrapped())


@pytest.mark.slow
def test_workers_shards_ray_and_stress_give_the_same():
    with serving(smoothing) as server:
        alone, spec = score(server), server.spec(concurrency=3)
        assert measured(score(server, params={"concurrency": 3}, workers=2)) == measured(alone)
        on_ray = score(server, params={"concurrency": 3}, execution=Execution(executor="ray", workers=2))
        assert measured(on_ray) == measured(alone)
        shards = [run_shard(small_reach(5), spec, "p", "parts", shard=(i, 2)) for i in (1, 2)]
        assert measured(merge_runs(shards)[0]) == measured(alone)
        reports = [stress(small_reach(3), one, "p", again=True) for one in (spec, server.spec())]
        assert reports[0] == reports[1] and len(reports[0]["axes"]) > 2
        results = [evaluate(small_reach(3), one, episodes=3) for one in (spec, server.spec())]
        assert results[0].success_mean == results[1].success_mean


@pytest.mark.slow
def test_a_simulator_that_pauses_gives_the_same_under_every_variant(monkeypatch):
    def seeing(obs, memory):
        tint = obs["corner4"][::7, ::7].mean(axis=(0, 1)) / 255
        time.sleep(0.003 * (int(1e4 * tint[0]) % 4))  # so that the episodes drift apart
        return np.tile([*np.sin(40 * (tint + obs["hand"][:3])), 1], (6 + int(1e4 * tint[1]) % 9, 1))

    use_metaworld(monkeypatch)
    base = small_camera_board(("push-v3",), 3)
    base.benchmark.params["max_steps"] = 70
    joined = base
    for axis, variant in standard_variants(base).items():
        joined = (
            joined
            if variant.probe or variant.played_by != "stress"
            else standard_variant(joined.model_copy(update={"name": "all"}), axis)
        )
    with serving(seeing) as server:
        for protocol in (joined, standard_variant(base, "frozen-camera")):
            assert_same(score(server, protocol, params={"concurrency": 3}), score(server, protocol))


def test_a_simulator_that_pauses_steps_some_episodes_while_others_wait():
    first_is_waiting = threading.Event()

    def model(obs, memory):
        memory["calls"] = memory.get("calls", 0) + 1
        if running.is_set() and not first_is_waiting.is_set():
            first_is_waiting.set()
            others_went_on.append(last_step.wait(20))
        elif running.is_set() and memory["calls"] == 6:
            last_step.set()
        return np.zeros(3)

    running, last_step, others_went_on = threading.Event(), threading.Event(), []
    with serving(model) as server:
        score(server, pausing(2), params={"concurrency": 2}, progress=lambda *_: running.set())
    assert others_went_on == [True]


def pausing(seeds, **params):
    return Protocol.model_validate(
        point(seeds=seeds).model_dump() | {"env": double("PausingPoint", **params)}
    )


def test_a_simulator_that_only_claims_to_pause_is_refused():
    with (
        serving(lambda obs, _: np.zeros(3)) as server,
        pytest.raises(BadInput, match=r"does not repeat.* with `pauses` no clock"),
    ):
        score(server, pausing(4, shared_clock=True), params={"concurrency": 4})


def test_a_fault_of_the_simulator_costs_only_its_episode():
    Path("outage").touch()
    with serving(lambda obs, _: np.ones(3)) as server:
        card = score(server, pausing(8, faulty=[5], goal=3), params={"concurrency": 4})
    assert card.evidence.status == {"point#5": "infra_invalid"} and card.n_solved == 7


def test_one_timeout_for_all_episodes_in_flight_is_refused():
    with serving(smoothing) as server, pytest.raises(BadInput, match=r"params\.timeout_s limits each call"):
        score(server, params={"concurrency": 2}, execution=Execution(episode_timeout=60))


def test_a_server_that_takes_too_few_connections_is_refused_before_the_run():
    def handle(socket):
        if len(clients := server.clients) >= 3 and server.calls:
            return
        clients.append(socket)
        admit(socket)
        clients.remove(socket)

    with serving(smoothing) as server, pytest.raises(BadInput, match="but not on 4 at once"):
        server.clients, admit, server.handle = [], server.handle, handle
        score(server, params={"concurrency": 4})
    assert not Path("runs").exists()


def test_a_fault_on_one_connection_costs_one_episode():
    def model(obs, memory):
        memory["calls"] = memory.get("calls", 0) + 1
        if memory["calls"] == 3 and np.array_equal(obs["target_pos"], doomed):
            raise RuntimeError("out of memory")
        return smoothing(obs, memory)

    with serving(smoothing) as server:
        sound = score(server)
        lost = list(sound.episodes)[-3]
        doomed, server.model = read_episode(sound.run_dir, lost)[1]["state.target_pos"][0], model
        card = score(server, params={"concurrency": 4})
    assert card.episodes == sound.episodes | {lost: None} and card.evidence.status[lost] == "error"
    assert "out of memory" in read_episode(card.run_dir, lost)[0].error


def queued(obs, memory):
    """As servers that hand out a chunk one action at a time."""
    memory["queue"] = memory.get("queue") or [ik(obs, 0.1)] * 4
    return memory["queue"].pop()


def seeded(obs, memory):
    return ik(obs, 0.1) + memory.setdefault("rng", np.random.default_rng(0)).normal(0, 0.2, (5, 2))


@pytest.mark.slow
@pytest.mark.parametrize("model", [smoothing, queued, seeded])
def test_a_server_with_one_history_for_all_is_refused_before_the_run(model):
    with serving(model, shared=True) as server:
        with pytest.raises(BadInput, match="keeps one history"):
            score(server, params={"concurrency": 2})
        assert not Path("runs").exists()
        alone = score(server, small_reach(2))
        server.shared = None
        assert_same(score(server, small_reach(2), params={"concurrency": 2}), alone)


def test_so_is_one_that_has_fewer_slots_than_connections():
    def model(obs, memory):
        if "slot" not in memory:
            memory["slot"] = next(turns) % 2
            goals[memory["slot"]] = obs["target_pos"]
        return np.tile(ik(obs | {"target_pos": goals[memory["slot"]]}, 0.015), (50, 1))

    turns, goals = itertools.count(), {}
    with serving(model) as server:
        with pytest.raises(BadInput, match="keeps one history"):
            score(server, params={"concurrency": 5})
        assert_same(score(server, small_reach(2), params={"concurrency": 2}), score(server, small_reach(2)))


def test_an_outage_costs_no_episode_that_only_waited_beside_it():
    def model(obs, memory):
        memory["calls"] = memory.get("calls", 0) + 1
        if running.is_set() and memory["calls"] == 2 and next(failures) < 4:
            raise RuntimeError("the batch failed")
        return smoothing(obs, memory)

    running, failures = threading.Event(), itertools.count()
    with serving(model) as server:
        sound = score(server)
        card = score(server, params={"concurrency": 4}, progress=lambda *_: running.set())
    assert next(failures) > 4 and measured(card) == measured(sound)


@pytest.mark.parametrize("share", [1.0, 0.05])
def test_a_server_that_samples_is_not_refused(share, caplog):
    rng = np.random.default_rng(0)
    with serving(lambda obs, _: ik(obs) + (rng.random() < share) * rng.normal(0, 0.3, (4, 2))) as server:
        assert None not in score(server, small_reach(2), params={"concurrency": 2}).episodes.values()
    assert share < 1 or "cannot test whether it keeps a history" in caplog.text


@pytest.mark.slow
def test_a_stopped_run_goes_on_with_another_concurrency():
    def interrupt(obs, memory):
        if blocks[1:]:
            server.model = smoothing
            os.kill(os.getpid(), signal.SIGINT)
        return smoothing(obs, memory)

    blocks = []
    with serving(smoothing) as server:
        whole, server.model = score(server, out="whole"), interrupt
        with pytest.raises(KeyboardInterrupt):
            score(server, params={"concurrency": 4}, progress=lambda done, _: blocks.append(done))
        blocks.clear()
        resumed = score(server, resume=True, progress=lambda done, _: blocks.append(done))
    assert blocks == [4, 8, 9, 10] and measured(resumed) == measured(whole)


@pytest.mark.parametrize("given", [0, 1.5, "8", 1000])
def test_a_concurrency_that_is_no_count_is_refused(given):
    with serving(smoothing) as server, pytest.raises(BadInput, match="concurrency"):
        score(server, params={"concurrency": given})


def test_a_simulator_of_one_episode_says_that_it_cannot_do_more(caplog):
    with serving(lambda obs, _: np.zeros(3)) as server:
        score(server, point(seeds=2, env={"block_size": 1}), params={"concurrency": 4})
    assert "plays at most 1 episode" in caplog.text and server.most_in_flight == 1


def test_a_run_says_where_its_time_went_and_what_would_help(caplog, monkeypatch):
    monkeypatch.setattr("hylo.scoring.time_report._WORTH_ADVICE", 0)
    caplog.set_level(logging.INFO)
    with serving(smoothing, seconds=0.005) as server:
        score(server, small_reach(1))
    (line,) = (line for line in caplog.messages if line.startswith("Time: policy "))
    assert ", physics " in line and "drawing" not in line and '"concurrency": 8' in line


@pytest.mark.slow
def test_stress_takes_shards():
    write_protocol(Path("small.yaml"), small_reach(4))
    given = "bench", "stress", "small.yaml", "--policy", "baseline.random", "--name", "p"
    given += ("--axis", "delay", "--axis", "no-goal")
    whole = hylo(*given, "--out", "whole")
    shards = [
        json.loads(hylo(*given, "--shard", f"{i}/2", "--out", "parts").stdout)["boards"] for i in (1, 2)
    ]
    run_dirs = [board["run_dir"] for boards in shards for board in boards]
    assert not Path("parts/scorecards").exists() and len(run_dirs) == 6
    assert "small+no-goal: missing: shard 2/2" in hylo("bench", "merge", *run_dirs[:-1], status=2).stderr
    assert not Path("scorecards").exists()
    for board in json.loads(hylo("bench", "merge", *run_dirs).stdout)["boards"]:
        merged, expected = (Scorecard.load(Path(top, board["scorecard"])) for top in (".", "whole"))
        assert measured(merged) == measured(expected)
    again = hylo(*given)
    assert (
        again.stdout == whole.stdout
        and "Keeping this policy's cards for clean, delay, no-goal" in again.stderr
    )
