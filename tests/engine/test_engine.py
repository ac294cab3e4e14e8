"""Timing, the shield and statuses, step by step on a tiny environment."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hylo.bench import run_protocol
from hylo.core.errors import BadInput, RunFailed
from hylo.core.loaded_policy import LoadedPolicy
from hylo.engine.blocks import Block
from hylo.engine.simulator import LoadedEnvironment
from hylo.engine.trace import episode_trace
from hylo.store.runfolder import RunFolder
from support import point, small_reach
from support.doubles import NoisyBlock, Script


def play(policy, protocol):
    job = protocol.job()
    records, table = LoadedEnvironment(job).run(
        LoadedPolicy(policy), Block(0, job.tasks[0], protocol.episodes()[1])
    )
    return records[0], episode_trace(table, 0)


def executed(trace):
    return trace["executed"][:-1].round(9).tolist()


def realtime(latency_s, **more):
    return {"mode": "realtime", "latency_s": latency_s, **more}


def guard(kind, **params):
    return {"guards": [{"type": kind, "params": params}]}


def test_sync_runs_each_chunk_to_its_end_and_the_limit_is_a_failure():
    policy = Script([[[0.1, 0, 0], [0.2, 0, 0]], [0.3, 0, 0]])
    record, trace = play(policy, point(4))
    assert [action[0] for action in executed(trace)] == [0.1, 0.2, 0.3, 0.3]
    assert [(obs.step, obs.time, obs.instruction) for obs in policy.seen][1] == (2, 0.2, "go right")
    assert (record.status, record.steps, record.interventions) == ("failure", 4, 0)


def test_success_on_the_last_step_counts():
    assert play(Script([[1, 0, 0]]), point(3, env={"goal": 3}))[0].status == "success"


BOX = {"state_key": "position", "action_dims": [0, 1]}


@pytest.mark.parametrize(
    ("safety", "chunks", "expected", "interventions"),
    [
        ({}, [[1.05, -1.05, 0], [1.06, 0, 0], [0, 0, 0]], [[1, -1, 0], [1, 0, 0], [0, 0, 0]], 1),
        ({"clip_tolerance": 0}, [[1.01, 0, 0]], [[1, 0, 0]], 1),
        ({"max_delta": 0.5}, [[1, 0, 0], [-1, 0, 0]], [[1, 0, 0], [0.5, 0, 0], [0, 0, 0]], 2),
        ({"max_delta": [2, 0.1, 2]}, [[0, 0, 0], [1, 1, 1]], [[0, 0, 0], [1, 0.1, 1]], 1),
        ({"max_delta": 0.5}, [[9, 0, 0], [0, 0, 0]], [[1, 0, 0], [0.5, 0, 0]], 2),
        (guard("norm_limit", max_norm=0.5, dims=[0, 1]), [[0.6, 0.8, 1]], [[0.3, 0.4, 1]], 1),
        (guard("norm_limit", max_norm=1), [[0.6, 0, 0], [0, 0, 0]], [[0.6, 0, 0], [0, 0, 0]], 0),
        (
            guard("workspace", low=[-1, -9], high=[0.5, 9], **BOX),
            [[1, 0, 0], [1, 1, 0], [-0.1, 0, 0]],
            [[1, 0, 0], [0, 1, 0], [-0.1, 0, 0]],
            1,
        ),
        (
            guard("keep_out", low=[1.2, -1], high=[2, 1], margin=0.25, **BOX),
            [[0.5, 0, 1], [0.5, 0.1, 1]],
            [[0.5, 0, 1], [0, 0, 1]],
            1,
        ),
        (
            {"max_delta": 0.5, **guard("norm_limit", max_norm=0.25)},
            [[0, 0, 0], [1, 0.5, 0]],
            [[0, 0, 0], [round(0.25 / math.sqrt(2), 9)] * 2 + [0]],
            1,
        ),
    ],
)
def test_shield(safety, chunks, expected, interventions):
    record, trace = play(Script(chunks), point(len(expected), safety=safety))
    assert executed(trace) == expected
    assert record.interventions == interventions
    assert trace["proposed"][0].tolist() == chunks[0]


def test_an_intervention_throws_the_rest_of_the_chunk_away():
    _, trace = play(Script([[[2, 0, 0], [0.1, 0, 0]], [0.7, 0, 0]]), point(2))
    assert executed(trace) == [[1, 0, 0], [0.7, 0, 0]]


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
@pytest.mark.parametrize("safety", [{}, {"max_delta": 0.5}])
def test_a_non_finite_action_aborts_before_the_step_and_is_scored(bad, safety, caplog):
    card, _ = run_protocol(point(safety=safety), Script([[[0, 0, 0], [0, bad, 0]]]), "bad")
    assert card.episodes == {"point#0": 0.0} and "1 episode(s) ended as safety_abort" in caplog.text
    evidence = card.evidence
    assert [*evidence.status.values(), *evidence.steps.values(), *evidence.interventions.values()] == [
        "safety_abort",
        1,
        1,
    ]


@pytest.mark.parametrize(
    ("safety", "message"),
    [
        (
            guard("workspace", low=[0], high=[1], state_key="postion", action_dims=[0]),
            "did you mean 'position'",
        ),
        (guard("norm_limit", max_norm=1, dims=[3]), "from 0 to 2"),
        (guard("norm_limt", max_norm=1), "did you mean 'norm_limit'"),
        ({"max_delta": [1, 1]}, "one for each of 3"),
    ],
)
def test_a_guard_that_cannot_work_is_refused_before_the_run(safety, message, tmp_path):
    with pytest.raises(BadInput, match=message):
        run_protocol(point(safety=safety), Script([[0, 0, 0]]), "x")
    assert not list(tmp_path.iterdir())


def test_a_hold_stands_still_and_keeps_the_gripper():
    record, trace = play(
        Script([[[0.1, 0, 0.1], [0.2, 0, 0.2], [0.3, 0, 0.3]]]), point(5, timing=realtime(0.2))
    )
    assert executed(trace) == [[0, 0, 0], [0, 0, 0], [0.3, 0, 0.3], [0, 0, 0.3], [0, 0, 0.3]]
    assert record.holds == 4


def test_the_watchdog_fires_before_the_step():
    record, _ = play(Script([[1, 0, 0]]), point(9, timing=realtime(0.2, max_hold_steps=3)))
    assert (record.status, record.steps, record.interventions, record.holds) == ("error", 3, 1, 3)


def literal_timing(chunks, steps, timing, hz=10):
    """The rules of realtime, followed word for word with a list as the queue."""
    lag = timing["latency_s"] * hz
    delay, queue, call, arrived, calls, out = math.ceil(lag - 1e-9), [], None, False, 0, []
    for step in range(steps):
        refill = timing["refill_steps"]
        if timing["adaptive_refill"] and arrived:
            refill = max(refill, math.ceil(lag) + 1)
        if call is None and len(queue) <= refill:
            call, calls = (step, chunks[min(calls, len(chunks) - 1)]), calls + 1
        if call and step - call[0] == delay:
            queue, call, arrived = list(call[1][delay:]), None, True
        action = queue.pop(0) if queue else [0, 0, out[-1][2] if out else 0]
        if action[0] > 1.05:
            queue = []
        out.append([min(action[0], 1), *action[1:]])
    return out


ACTIONS = st.tuples(st.sampled_from([0.1, 0.2, 0.3, 0.4, 0.5, 2]), st.just(0), st.sampled_from([-1, 1]))
CHUNKS = st.lists(st.lists(ACTIONS, min_size=1, max_size=12), min_size=1, max_size=8)
TIMINGS = st.builds(
    realtime,
    st.sampled_from([0, 0.05, 0.1, 0.3, 0.7]),
    refill_steps=st.integers(0, 5),
    adaptive_refill=st.booleans(),
)


@given(CHUNKS, TIMINGS)
def test_realtime_follows_the_rules_to_the_letter(chunks, timing):
    assert executed(play(Script(chunks), point(30, timing=timing))[1]) == literal_timing(chunks, 30, timing)


@pytest.mark.parametrize("timing", [{}, realtime(0.3), realtime(0.3, max_hold_steps=3), realtime(0)])
def test_an_episode_is_the_same_in_a_block_as_alone(timing):
    runs = []
    for size in (1, 16):
        protocol = point(25, 40, {"goal": 6, "block_size": size}, timing=timing, safety={"max_delta": 1.0})
        card, _ = run_protocol(protocol, NoisyBlock(), "noisy")
        runs.append(list(RunFolder.open(card.run_dir).traces()))
    assert len({record.status for record, _ in runs[0]}) > 1
    for (alone, trace), (together, other) in zip(*runs, strict=True):
        assert alone._replace(trace=None) == together._replace(trace=None)
        np.testing.assert_equal(trace, other)


@pytest.mark.parametrize(("needs_images", "rendered"), [(True, "0 3 4 6 8 "), (False, "0 4 8 ")])
def test_only_images_that_are_used_are_rendered(needs_images, rendered, tmp_path):
    policy = Script([[[0, 0, 0]] * 3])
    policy.needs_images = needs_images
    _, trace = play(policy, point(9, env={"renders": "renders"}, trace={"image_every": 4}))
    assert (tmp_path / "renders").read_text() == rendered
    assert trace["image_step"].tolist() == trace["images.eye"][:, 0, 0, 0].tolist() == [0, 4, 8]
    seen = [obs.images["eye"][0, 0, 0] for obs in policy.seen if obs.images]
    assert seen == ([0, 3, 6] if needs_images else [])


@pytest.mark.parametrize("declared", [False, True])
def test_hidden_state_reaches_only_a_policy_whose_card_says_so(declared):
    policy = Script([[0, 0, 0]])
    policy.privileged = declared
    card, _ = run_protocol(point(trace={"record_privileged": False}), policy, "p")
    assert bool(policy.seen[0].privileged) == ("privileged" in card.code["evidence"]) == declared
    assert "privileged.seed" not in RunFolder.open(card.run_dir).trace("point#0")[1]


def test_a_policy_cannot_move_the_world_through_its_observation():
    class Cheat:
        def act(self, obs):
            for array in obs.state.values():
                (array if array.base is None else array.base)[...] = 0
            return [0, 0]

    card, _ = run_protocol(small_reach(1), Cheat(), "cheat")
    assert card.metrics["success_mean"] == 0
    assert RunFolder.open(card.run_dir).trace("mujoco/planar_reach_fixed#20000")[1]["state.target_pos"].all()


@pytest.mark.parametrize(
    ("returned", "message"),
    [(None, "None"), ([0, 0], r"\(2,\)"), ([], r"\(0,\)"), ([[0, 0, 0], [0]], "different"), ("up", "'up'")],
)
def test_what_is_no_action_is_an_error_and_no_score(returned, message, tmp_path):
    with pytest.raises(RunFailed, match=f"returned .*{message}"):
        run_protocol(point(), Script([returned]), "wrong")
    assert not (tmp_path / "scorecards").exists()


def test_a_batched_call_that_raises_costs_only_its_unfinished_episodes():
    class Late:
        def act_batch(self, obs):
            assert obs.step < 3
            return np.where(obs.rows[:, None] == 0, 1.0, 0.0) * [1, 0, 0]

    card, _ = run_protocol(point(6, 4, {"goal": 2, "block_size": 2}), Late(), "late")
    assert list(card.episodes.values()) == [1.0, None, 1.0, None]


def test_divergence_is_not_the_policys_failure():
    card, _ = run_protocol(point(2, 3, {"diverging": [1], "block_size": 3}), NoisyBlock(), "d")
    assert card.evidence.status == {"point#1": "infra_invalid"}


def test_mujocos_silent_reset_is_noticed():
    from hylo.envs.arm.reach import XML, Arms

    arms = Arms(XML)
    arms.reset(np.array([[0.0, 0.0], [1e12, 0.0], [0.1, 0.1]]))
    arms.step(np.arange(3), np.zeros((3, 2)))
    assert arms.outcomes([0, 1, 0]).tolist() == [0, 3, 0]
