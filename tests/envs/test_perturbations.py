"""The perturbations that work on any simulator, and what runs, traces and videos make of them."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hylo.bench import (
    BadInput,
    Execution,
    diagnose,
    load_protocol,
    merge_runs,
    read_episode,
    run_protocol,
    run_shard,
)
from hylo.core.digest import noise_seed, perturbation_seed
from support import SUPPORT, changed, double, hylo, ik, measured, point, small_reach, write_protocol
from support.doubles import Script
from support.peers import gym_protocol
from support.stress import changes, rig, under

MOVES = [[0.1 * step, -0.05 * step, 1] for step in range(1, 7)]
REALTIME = {"mode": "realtime", "latency_s": 0.1}
ALL_AT_ONCE = (
    ("action_delay", {"levels": [0, 2]}),
    ("action_noise", {"levels": [0.1, 0.2, 0.4]}),
    ("state_noise", {"levels": [0.01]}),
    ("freeze", {"inputs": ["qvel[1]"]}),
)


def seen(protocol, chunks=((0.1, 0, 0),), key="point#0"):
    """What the policy was shown in the last episode, and the trace of one."""
    policy = Script([np.array(chunk) for chunk in chunks])
    card, _ = run_protocol(protocol, policy, "p")
    return policy.seen, read_episode(card.run_dir, key), card


def test_each_seed_has_its_delay_and_the_holds_count_towards_nothing():
    protocol = under(point(seeds=3), ("action_delay", {"levels": [0, 1, 4]}), timing={"max_hold_steps": 0})
    for seed, delay in enumerate([0, 1, 4]):
        _, (record, trace), _ = seen(protocol, MOVES, f"point#{seed}")
        got = np.array([[0, 0, 0]] * delay + MOVES)[:6, :2]
        assert np.diff(trace["state.position"], axis=0) == pytest.approx(got)
        assert trace["executed"][:6].tolist() == MOVES
        assert (record.status, record.holds, record.interventions) == ("failure", 0, 0)


def test_a_delayed_absolute_action_holds_the_robot_where_it_is():
    env = {"seed_kwarg": None, "absolute": True, "position": "observation"}
    base = gym_protocol(env, tasks=["Rover-v0"])
    with rig(base) as play:
        places = play("delay", 0, [[9]] * 4).state["observation"][:, 0]
    assert 1 < places[0] < 4 and places.tolist() == [places[0]] * 3 + [9, 9]


def test_action_noise_is_a_share_of_half_the_range_and_is_clipped():
    base = gym_protocol(
        {"seed_kwarg": None}, tasks=[{"id": "Rover-v0", "kwargs": {"low": 6.0}}], max_steps=2000
    )
    with rig(base) as play:
        mild, wild = (
            play(under(base, ("action_noise", {"levels": [share]})), 0, [[8]] * 2000).state["observation"][1:]
            for share in (0.1, 3)
        )
    assert (mild.mean(), mild.std()) == pytest.approx((8, 0.2), abs=0.015)
    assert (wild.min(), wild.max()) == (6, 10)


def test_state_noise_reaches_the_policy_and_neither_the_world_nor_a_guard():
    fence = {
        "type": "workspace",
        "params": {"state_key": "position", "low": [-1], "high": [99], "action_dims": [0]},
    }
    base = point(steps=250, safety={"guards": [fence]})
    shown, (record, trace), card = seen(
        under(base, ("state_noise", {"levels": [5], "inputs": ["position[0]"]})), [[-0.001, 0, 0]]
    )
    _, (_, clean), clean_card = seen(base, [[-0.001, 0, 0]])
    assert np.array_equal(trace["state.position"], clean["state.position"]) and record.interventions == 0
    assert card.evidence.starts == clean_card.evidence.starts
    assert np.array_equal([obs.state["position"] for obs in shown], trace["shown.position"][:-1])
    noise = trace["shown.position"] - trace["state.position"]
    assert noise[:, 0].std() == pytest.approx(5, rel=0.1) and not noise[:, 1].any()
    assert len(np.unique(noise[:, 0])) == 251 and "shown.position" not in clean


def test_all_policies_meet_the_same_noise_however_they_are_chunked_or_rendered():
    noisy = (
        ("state_noise", {"levels": [1]}),
        ("image_noise", {"levels": [0.2]}),
        ("action_noise", {"levels": [0.1]}),
    )
    protocol = under(point(steps=70), *noisy, trace={"image_every": 0})
    (single, (_, one), _), (chunked, (_, other), _) = (seen(protocol, [[[0, 0, 0]] * n]) for n in (1, 7))
    assert np.array_equal(one["shown.position"], other["shown.position"])
    assert [obs.images["eye"].tolist() for obs in single[::7]] == [
        obs.images["eye"].tolist() for obs in chunked
    ]
    assert len({obs.images["eye"].tobytes() for obs in chunked}) == 10
    reseeded = seen(changed(protocol, seed=1), [[0, 0, 0]])[1].arrays
    assert not np.array_equal(one["shown.position"], reseeded["shown.position"])


@given(st.integers(), st.text(), st.integers(0, 19))
def test_each_place_has_a_stream_apart_from_the_policys(seed, key, place):
    streams = noise_seed(seed, key), *(perturbation_seed(seed, key, at) for at in (place, place + 1))
    assert len({*streams, perturbation_seed(seed, key + "1", place)}) == 4


def test_blank_and_freeze():
    blank = ("blank", {"inputs": ["position[1]", "instruction"]})
    shown, (record, trace), _ = seen(under(point(), blank, ("freeze", {"inputs": ["eye"]})), [[0.5, 0.5, 0]])
    assert [obs.state["position"].tolist() for obs in shown] == [[0.5 * step, 0] for step in range(6)]
    assert {(obs.instruction, obs.images["eye"].max()) for obs in shown} == {("", 0)}
    assert trace["state.position"][-1].tolist() == [3, 3] and record.instruction == ""
    shown, _, _ = seen(under(point(), ("freeze", {"inputs": ["position[0:1]"]})), [[0.5, 0.5, 0]])
    assert [(*obs.state["position"], obs.images["eye"].max()) for obs in shown] == [
        (0, s / 2, s) for s in range(6)
    ]


def test_they_apply_in_order():
    blank, noise = ("blank", {"inputs": ["position"]}), ("state_noise", {"levels": [1]})
    assert seen(under(point(), blank, noise))[1].arrays["shown.position"].all()
    assert not seen(under(point(), noise, blank))[1].arrays["shown.position"].any()
    delay, noise = ("action_delay", {"levels": [9]}), ("action_noise", {"levels": [1]})
    assert seen(under(point(), delay, noise))[1].arrays["state.position"][1:].all()
    assert not seen(under(point(), noise, delay))[1].arrays["state.position"].any()


@pytest.mark.parametrize(
    ("perturbation", "drawn"),
    [
        (("image_noise", {"levels": [0.1]}), "0 3 "),
        (("blank", {"inputs": ["images"]}), ""),
        (("freeze", {"inputs": ["eye"]}), "0 "),
    ],
)
def test_a_frame_that_no_policy_reads_is_not_drawn(perturbation, drawn):
    (log := Path("renders")).touch()
    shown, _, _ = seen(
        under(point(env={"renders": "renders"}), perturbation, trace={"image_every": 0}), [[[0, 0, 0]] * 3]
    )
    # The audit draws the same before and after the episode.
    assert log.read_text() == drawn * 3 and [obs.images["eye"].shape for obs in shown] == [(1, 1, 3)] * 2


def test_a_paraphrase_comes_from_the_benchmark():
    task = {"id": "Slider-v0", "instruction": "go right", "paraphrases": ["head east", "move rightwards"]}
    base = gym_protocol(tasks=[task])
    with rig(base) as play:
        told = [play(under(base, ("paraphrase", {})), seed, []).told for seed in range(12)]
        assert changes(play(None, 0, [[1, 0]]), play(under(base, ("paraphrase", {})), 0, [[1, 0]])) == {
            "told"
        }
    assert set(told) == set(task["paraphrases"])


@pytest.mark.parametrize(
    ("kind", "params", "said"),
    [
        ("action_dely", {}, "unknown perturbation 'action_dely'; did you mean 'action_delay'"),
        (
            "nudge",
            {"levels": [0.1]},
            "mujoco.planar_reach has no perturbation 'nudge'. It has action_delay",
        ),
        ("action_delay", {}, "the param 'levels' is missing"),
        ("action_delay", {"levels": []}, "a list of 1 to 100 numbers"),
        ("action_delay", {"levels": [1.5]}, "a whole number of steps, not 1.5"),
        ("action_delay", {"levels": [2, -1]}, r"-1.* is out of range; give 0 to 1000 \(steps\)"),
        ("action_noise", {"levels": [0, 0]}, "a level of 0 changes nothing"),
        ("state_noise", {"levels": [1], "inputs": ["qpso"]}, "unknown state 'qpso'; did you mean 'qpos'"),
        ("blank", {"inputs": ["qpos[1:5]"]}, r"qpos has 2 numbers, so stay inside \[0:2\]"),
        ("blank", {"inputs": ["instructions"]}, "unknown input 'instructions'; did you mean 'instruction'"),
        ("blank", {"inputs": []}, "params.inputs is empty"),
        ("image_noise", {"levels": [0.1]}, "this protocol has no camera"),
        ("paraphrase", {}, "no other wording of the task"),
        ("freeze", {"inputs": ["instruction"]}, "the same throughout"),
        ("freeze", {"inputs": ["target_pos"]}, "it changes nothing, since target_pos is that way already"),
    ],
)
def test_what_cannot_act_is_refused_before_the_run(kind, params, said):
    with pytest.raises(BadInput, match=said):
        run_protocol(under(small_reach(), (kind, params)), ik(0.5), "p")
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_blocks_workers_shards_and_runtimes_give_one_card_in_realtime_too():
    protocol = under(small_reach(5), *ALL_AT_ONCE, timing=REALTIME)
    policy = double("RepeatedIK", kp=0.1, chunk=8)
    card, _ = run_protocol(protocol, policy, "p")
    assert (
        card.evidence.chunks != run_protocol(small_reach(5, timing=REALTIME), policy, "p")[0].evidence.chunks
    )
    shards = [run_shard(protocol, policy, "p", shard=(part, 2)) for part in (1, 2)]
    assert measured(merge_runs(shards)[0]) == measured(card)
    far = changed(protocol, env=protocol.env.model_dump() | {"remote": {}})
    assert measured(run_protocol(far, policy, "p", execution=Execution(workers=2))[0]) == measured(card)
    batched, alone = (
        run_protocol(under(small_reach(5), *ALL_AT_ONCE), one, "p")[0]
        for one in (ik(0.1), double("RepeatedIK", kp=0.1))
    )
    assert batched.evidence.steps == alone.evidence.steps


def test_a_trace_shows_what_the_policy_was_shown():
    card, _ = run_protocol(under(small_reach(1), ("blank", {"inputs": ["target_pos"]})), ik(0.5), "p")
    said = hylo(
        "bench",
        "trace",
        card.run_dir,
        "fixed#20000",
        "--state",
        "shown.target_pos",
        "--state",
        "target_pos[0]",
    )
    assert "shown.target_pos" in said.stdout and "0.35" in said.stdout and "0.200" not in said.stdout


OWN = """
import numpy as np
from hylo.bench import Perturbation

class Wind(Perturbation):
    def actions(self, rows, actions):
        for row in rows:
            self.simulator.envs[row].unwrapped.x[0] += self.level[row] * self.rngs[row].normal()
        return actions

class Idle(Perturbation):
    pass

class Rare(Perturbation):
    always_acts = True

class Lucky(Perturbation):
    def actions(self, rows, actions):
        return actions + np.random.default_rng().normal()

class Lasting(Wind):
    def before_reset(self):
        self.simulator._seed_kwarg = None

class Easier(Perturbation):
    def after_reset(self, frame):
        for env in self.simulator.envs:
            env.unwrapped.goal = -9

class Telling(Perturbation):
    def instruction(self, row, text):
        return text + " (point+own)"

class Stranger:
    pass
"""


def own(name, remote=None, **params):
    Path("own.py").write_text(OWN)
    base = gym_protocol({} if remote is None else {"module": str(SUPPORT / "gym_doubles.py")})
    return under(base, (f"own.py:{name}", params), env=base.env.model_dump() | {"remote": remote})


@pytest.mark.parametrize("remote", [None, pytest.param({}, marks=pytest.mark.slow)])
def test_a_users_own_perturbation_runs_beside_the_simulator_and_is_hashed(remote):
    card, _ = run_protocol(own("Wind", remote, levels=[0.5]), double("Script", chunks=[[0, 0]]), "p")
    assert read_episode(card.run_dir, "#20000").arrays["state.arm.x"][1:, 0].all()
    assert list(card.code["sources"]["perturbation 1"]) == ["own.py"]
    for name, said in (
        ("Idle", "changes nothing.*always_acts"),
        ("Stranger", "a subclass of hylo.bench.Pert"),
    ):
        with pytest.raises(BadInput, match=said):
            run_protocol(own(name, remote), double("Script", chunks=[[0, 0]]), "p")


@pytest.mark.parametrize(
    ("name", "level", "said"),
    [
        ("Wind", "ok", "own.py:Wind changes the world from step 1 on (arm.x)"),
        ("Idle", "failed", "it changes nothing"),
        ("Rare", "warning", "changed nothing in episodes of random actions"),
        ("Lucky", "failed", "differs when it runs again"),
        ("Lasting", "failed", "a clean episode differs after the perturbed ones"),
        ("Easier", "failed", "changes the success rule"),
        ("Telling", "failed", "tells the policy the variant's name"),
    ],
)
def test_doctor_checks_a_users_own_perturbation(name, level, said):
    found = [one for one in diagnose(own(name)) if one.check == "perturb"]
    assert [one.level for one in found if said in one.message] == [level], found
    assert level == "failed" or found[-1].level == "ok"


@pytest.mark.slow
def test_doctor_says_what_a_standard_probe_changes():
    write_protocol(Path("small.yaml"), small_reach())
    said = [one.message for one in diagnose(load_protocol("small.yaml+no-goal"))]
    assert "blank changes the states that the policy is shown (target_pos), and not the world" in said
