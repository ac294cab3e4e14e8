"""The learned Meta-World policies, their training, and the committed cards."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from hylo.bench import load_protocol, run_protocol, train
from hylo.catalogue.rerun import why_not_rerun
from hylo.core.environment import ActionSpace
from hylo.core.errors import BadInput, PolicyFault
from hylo.core.plugins import load_policy
from hylo.core.policy import Batch, Episode
from hylo.core.scorecard import Scorecard
from hylo.engine.blocks import Block
from hylo.engine.simulator import LoadedEnvironment
from hylo.envs.remote import RemoteEnvironment
from hylo.store.playback import replay_episode
from hylo.store.replay import load_replay, replay_hash, replay_path
from support import ROOT, SHIPPED
from support.meta_world import small_metaworld, use_metaworld

FAMILIES = ["policy.metaworld_bc", "policy.metaworld_flow"]
SEEN = np.random.default_rng(0).uniform(0, 0.5, (5, 39))


def cards(protocol):
    return {path: Scorecard.load(path) for path in sorted((ROOT / "scorecards" / protocol).glob("*.json"))}


def chunks(kind, task="reach-v3", rows=range(5), **params):
    policy, space = load_policy({"type": kind, "params": params}), ActionSpace((-1,) * 4, (1,) * 4)
    policy.reset_batch([Episode(f"metaworld/{task}", "", space, 80, seed) for seed in range(5)])
    return policy.act_batch(Batch(np.array(rows), {"observation": SEEN[rows]}, {}, 0, 0, {}))


@pytest.mark.parametrize("kind", FAMILIES)
def test_a_chunk_fits_single_precision_and_does_not_depend_on_its_batch(kind):
    together = chunks(kind)
    assert together.shape == (5, 4, 4)
    assert (together == together.astype(np.float32)).all()
    assert (chunks(kind, rows=[3]) == together[3]).all()
    assert (chunks(kind, "hammer-v3") != together).any()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"tasks": 25}, "no weights are shipped for tasks 25"),
        ({"seed": 1}, "tasks 50 and seed 1"),
        ({"tasks": "../bc"}, "params.tasks"),
        ({"path": "mine.npz", "seed": 1}, "leave them out"),
        ({"path": str(SHIPPED / "bc.npz")}, "family is 'bc'"),
    ],
)
def test_bad_params_are_refused(params, message):
    with pytest.raises(BadInput, match=message):
        chunks(FAMILIES[0], **params)


@pytest.mark.parametrize("tasks", [[0.5] * 10, [50.0] * 10, [1.0] * 10])
def test_weights_with_a_bad_list_of_tasks_are_refused(tasks):
    np.savez("mine.npz", **dict(np.load(SHIPPED / "metaworld_bc-10-0.npz")) | {"tasks": tasks})
    with pytest.raises(BadInput, match=r"mine\.npz: tasks must hold"):
        chunks(FAMILIES[0], path="mine.npz")


def test_another_scene_or_an_unlearned_task_is_named():
    with pytest.raises(BadInput, match="it is for Meta-World"):
        run_protocol("mujoco-reach", FAMILIES[0], "bc")
    with pytest.raises(PolicyFault, match="metaworld/hammer-v3 is not one of them"):
        chunks(FAMILIES[0], "hammer-v3", tasks=10)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"protocol": "mujoco-reach"}, "metaworld-10 or metaworld-50"), ({"episodes": 61}, "between 1 and 60")],
)
def test_training_refuses_bad_options_before_it_needs_the_runtime(options, message):
    with pytest.raises(BadInput, match=message):
        train("metaworld_bc", "w.npz", **options)


@pytest.mark.slow
def test_a_short_training_on_other_goals_solves_the_easy_tasks(monkeypatch):
    use_metaworld(monkeypatch)
    seen, reset = set(), RemoteEnvironment.reset
    monkeypatch.setattr(
        RemoteEnvironment,
        "reset",
        lambda env, task, seeds, render: seen.update(seeds) or reset(env, task, seeds, render),
    )
    trained = train("metaworld_flow", "w.npz", steps=500, episodes=3)
    assert (trained["n_episodes"], seen) == (30, {30000, 30001, 30002})
    easy = small_metaworld(["window-open-v3", "button-press-topdown-v3"], 3, "validation")
    assert run_protocol(easy, trained["policy"], "short")[0].metrics["success_mean"] > 0.5


@pytest.mark.parametrize(
    ("protocol", "solved", "steps"), [("metaworld-10", 499, 36_352), ("metaworld-50", 2464, 204_245)]
)
def test_the_experts_cards_have_the_totals_of_metaworlds_plain_loop(protocol, solved, steps):
    card = Scorecard.load(ROOT / "scorecards" / protocol / "expert.json")
    assert (sum(card.episodes.values()), sum(card.evidence.steps.values())) == (solved, steps)


@pytest.mark.slow
@pytest.mark.parametrize(("protocol", "count"), [("metaworld-10", 8), ("metaworld-50", 3)])
def test_a_sample_of_each_committed_card_is_replayed_and_run_again(protocol, count, monkeypatch):
    use_metaworld(monkeypatch)
    job, found, rng = load_protocol(protocol).job(), cards(protocol), np.random.default_rng(0)
    assert len(found) >= count
    tasks = {task.id: task for task in job.tasks}
    with closing(LoadedEnvironment(job)) as simulator:
        for path, card in found.items():
            if why_not_rerun(card.agent):  # someone's submission, which `verify` looks after
                continue
            replay = load_replay(replay_path(path))
            assert replay_hash(replay) == card.evidence.chunks
            with closing(load_policy(card.agent)) as policy:
                assert policy.artifacts == (card.evidence.artifacts or {})
                for outcome in set(card.episodes.values()):  # one that it solved, and one that it did not
                    key = str(rng.choice([key for key in replay if card.episodes[key] == outcome]))
                    task, seed = key.split("#")
                    block = Block(0, tasks[task], [int(seed)])
                    record, _ = replay_episode(simulator, block, replay[key])
                    assert (record.status == "success", record.steps) == (
                        outcome,
                        card.evidence.steps[key],
                    ), key
                    # Only its first chunk: later on, another processor's rounding could grow.
                    _, table = simulator.run(policy, block._replace(task=replace(block.task, max_steps=1)))
                    first = replay[key].actions[: len(table["chunks"])]
                    np.testing.assert_allclose(
                        table["chunks"], first, atol=1e-3, err_msg=f"{path.name} {key}"
                    )
