"""On each real simulator, every standard axis and probe changes what it says, and nothing else."""

import numpy as np
import pytest

from hylo.bench import SUCCESS, BadInput, load_protocol, read_episode, run_protocol
from hylo.catalogue.variants import standard_variants
from hylo.envs.metaworld.tasks import SUITES
from support import RUNTIMES, changed, ik, require
from support.meta_world import small_metaworld, use_metaworld
from support.peers import gym_protocol
from support.stress import at, changes, level, rig, staggered, under

WORLD = {"state", "shown", "hidden", "images", "outcomes"}
# All that may differ under the same actions.
SEEN = {"state-noise": {"shown"}, "no-instruction": {"told"}, "paraphrase": {"told"}}
SEEN |= {name: {"shown"} for name in ("no-goal", "no-objects", "no-colours", "no-state")}
SEEN |= {
    name: {"images"}
    for name in ("camera", "light", "colours", "image-noise", "blind", "frozen-camera", "no-wrist")
}


def use(monkeypatch, name):
    require((profile := RUNTIMES / name / "profile.yaml").exists(), name)
    monkeypatch.setenv("HYLO_PROFILE", str(profile))


def prove(base, play, seed, actions, drawn=(), hold=None, without=()):
    """Play each standard variant. Returns the clean episode and theirs, for further checks."""
    clean = play(None, seed, actions, drawn)
    names = [name for name, one in standard_variants(base).items() if one.played_by == "stress"]
    found = {name: play(name, seed, actions, drawn) for name in names if name not in without}
    for name, episode in found.items():
        if name in SEEN:
            assert changes(clean, episode) == SEEN[name], name
        else:
            assert "state" in changes(clean, episode) <= WORLD, name
        assert episode.told in (clean.told, "", *base.episodes()[0][0].paraphrases), name
    # The world under a delay is the clean one under later actions, and so is its success.
    late = [hold if hold is not None else np.zeros(len(actions[0]))] * level(base, "delay", seed) + list(
        actions
    )
    assert not changes(found["delay"], play(None, seed, late[: len(actions)], drawn))
    assert not changes(clean, play(None, seed, actions, drawn))
    return clean, found


def solving(protocol, policy):
    """The first episode's seed, and actions that solve it, with some to spare."""
    card, _ = run_protocol(protocol, policy, "solver")
    key = next(iter(card.episodes))
    assert card.episodes[key] == 1
    actions = read_episode(card.run_dir, key).arrays["executed"][:-1]
    return int(key.rpartition("#")[2]), [*actions, *[actions[-1]] * 10]


def noise_of(episode, part, clean, name):
    return (getattr(episode, part)[name].astype(float) - getattr(clean, part)[name]).std()


@pytest.mark.parametrize("scene", ["reach", "table"])
def test_the_arm(scene):
    whole = load_protocol(f"mujoco-{scene}")
    base = changed(whole, benchmark=whole.benchmark.model_dump() | {"params": {"heldout": 1}})
    seed, actions = solving(base, ik(0.1) if scene == "reach" else "composable.object_reach")
    with rig(base) as play:
        clean, found = prove(base, play, seed, actions, without=("blind", "frozen-camera"))
    assert clean.outcomes[-1] == SUCCESS
    assert noise_of(found["state-noise"], "shown", clean, "qpos") == pytest.approx(
        level(base, "state-noise", seed), rel=0.3
    )
    if scene == "reach":
        assert not found["no-goal"].shown["target_pos"].any()
        for episode in found.values():
            gaps = np.linalg.norm(episode.state["tip_pos"] - episode.state["target_pos"], axis=1)
            assert (gaps < 0.02).tolist() == [outcome == SUCCESS for outcome in episode.outcomes]


def test_gymnasium():
    base = gym_protocol({"camera": True}, tasks=[{"id": "Slider-v0", "instruction": "go"}], max_steps=40)
    with rig(base) as play:
        clean, found = prove(base, play, 20002, [[0.2, 0]] * 40, drawn=(0, 10))
    assert clean.outcomes[-1] == SUCCESS
    for episode in found.values():
        assert (episode.state["arm.x"][:, 0] >= 3).tolist() == [one == SUCCESS for one in episode.outcomes]
    noise = found["image-noise"].images["camera"][1] - clean.images["camera"][1].astype(float)
    assert noise.std() == pytest.approx(255 * level(base, "image-noise", 20002), rel=0.05)


@pytest.mark.slow
def test_pusht(monkeypatch):
    use(monkeypatch, "pusht")
    base = load_protocol("pusht")
    with rig(base) as play:
        start = play(None, 1000, []).state["agent_pos"][0]
        clean, found = prove(base, play, 1000, [[256, 256]] * 40, drawn=(0, 20), hold=start)
    assert noise_of(found["state-noise"], "shown", clean, "agent_pos") == pytest.approx(
        level(base, "state-noise", 1000), rel=0.3
    )
    assert (
        np.array_equal(*found["frozen-camera"].images["pixels"]) and not found["blind"].images["pixels"].any()
    )


@pytest.mark.slow
def test_metaworld(monkeypatch):
    use_metaworld(monkeypatch)
    base = small_metaworld(
        ["push-v3"], 3, "validation", {"camera": "corner4", "image_size": 64}, trace={"image_every": 0}
    )
    seed, actions = solving(base, "baseline.metaworld_expert")
    with rig(base) as play:
        clean, found = prove(base, play, seed, actions, drawn=(0, 30))
        worded = play(under(base, ("paraphrase", {})), seed, actions, (0, 30))
        turned = play(under(base, *[("camera", {"levels": [180]})] * 2), seed, actions, (0, 30))
    assert clean.outcomes[-1] == SUCCESS and changes(clean, worded) == {"told"}
    for episode in found.values():
        seen = episode.state["observation"]
        assert (seen[:, 36:] == clean.state["observation"][0, 36:]).all()
        gaps = np.linalg.norm(seen[:, 4:7] - seen[:, 36:], axis=1)
        assert (gaps <= 0.05).tolist() == [outcome == SUCCESS for outcome in episode.outcomes]
    assert (
        noise_of(turned, "images", clean, "corner4")
        < 0.5
        < noise_of(found["camera"], "images", clean, "corner4")
    )
    # The sky needs no light, and some surfaces have more than they can show.
    dimmed = found["light"].images["corner4"] / np.maximum(clean.images["corner4"], 1)
    assert (
        np.quantile(dimmed, 0.1) == pytest.approx(level(base, "light", seed), abs=0.05) and dimmed.max() <= 1
    )
    first = {name: one.state["observation"][0] for name, one in found.items()}
    assert [name for name in first if (first[name] != clean.state["observation"][0]).any()] == ["start"]
    assert not found["no-goal"].shown["observation"][:, 36:].any()


@pytest.mark.slow
def test_metaworlds_puck_slides_further_with_less_friction(monkeypatch):
    use_metaworld(monkeypatch)
    base = small_metaworld(["push-v3"], 1, "validation")
    seed, actions = solving(base, "baseline.metaworld_expert")
    flick = [*actions[:45], *[[1, 0, 0, 1]] * 6, *[[0, 0, 1, -1]] * 40]
    with rig(base) as play:
        slow, fast = (play(under(base, ("friction", {"levels": [f]})), seed, flick) for f in (1.01, 0.01))
    speeds = [np.abs(np.diff(one.state["observation"][-6:, 4])).max() for one in (slow, fast)]
    assert speeds[1] > 10 * speeds[0]


@pytest.mark.slow
def test_metaworlds_episodes_share_a_model_and_each_have_their_own_mass_and_push(monkeypatch):
    use_metaworld(monkeypatch)
    base, still = small_metaworld(["push-v3"], 1, "validation"), [[0, 0, 0, 0]] * 50
    mixed = under(
        base, ("mass", {"levels": [9, 1]}), ("push", {"levels": [0.5, 0]}), ("friction", {"levels": [0.1, 1]})
    )
    with rig(base) as play:
        clean = play(None, 10_001, still)
        ends, alone = staggered(play, mixed, [10_000, 10_001], still), play(mixed, 10_000, still)
        with pytest.raises(BadInput, match="mocap body"):
            play("strength", 0, still)
        with pytest.raises(BadInput, match="drawer-open-v3: it has no loose object"):
            play(at(small_metaworld(["drawer-open-v3"], 1), push=1), 0, still)
    assert [end["qpos"].tolist() for end in ends] == [
        one.hidden["qpos"][-1].tolist() for one in (alone, clean)
    ]
    speeds = 80 * np.linalg.norm(np.diff(alone.state["observation"][:, 4:6], axis=0), axis=1)
    assert speeds[39] < 0.001 and speeds[40] == pytest.approx(0.5, 0.1)


@pytest.mark.slow
def test_start_and_nudge_on_all_of_metaworlds_tasks(monkeypatch):
    use_metaworld(monkeypatch)
    base, short = changed("metaworld-50", benchmark={"type": "metaworld", "params": {"suite": "mt50"}}), []
    with rig(base) as play:
        for task, name in enumerate(SUITES["mt50"]):
            nudged, started, clean, again = (
                play(axis, 10_001, [[0, 0, 0, 0]] * 22, task=task)
                for axis in ("nudge", "start", None, "nudge")
            )
            seen, moved, pushed = (one.state["observation"] for one in (clean, started, nudged))
            assert not any([*started.outcomes, *nudged.outcomes]) and not changes(nudged, again), name
            assert np.linalg.norm(moved[0, :3] - seen[0, :3]) == pytest.approx(0.45, abs=1e-3), name
            assert np.linalg.norm(moved[-1, :3] - moved[0, :3]) < 0.02, name  # it stays there
            assert np.array_equal(moved[0, 3:18], seen[0, 3:18]), name
            assert np.array_equal(moved[1:, 36:], seen[1:, 36:]) and np.array_equal(pushed[:21], seen[:21]), (
                name
            )
            shift, goal_shift = pushed[21, 4:7] - seen[21, 4:7], pushed[21, 36:] - seen[21, 36:]
            assert 0.01 < np.linalg.norm(shift) < 0.155, name
            short += [name] * bool(np.linalg.norm(shift) < 0.145)
            assert not goal_shift.any() or goal_shift == pytest.approx(shift, abs=2e-3), name
            gaps = [np.linalg.norm(one[21, 4:6] - one[21, 36:38]) for one in (seen, pushed)]
            assert gaps[1] > gaps[0] - 2e-3, name
    assert len(short) < 15 and not {*short} & {*SUITES["mt10"]}, short


@pytest.mark.slow
def test_libero(monkeypatch):
    use(monkeypatch, "libero")
    params = {"suite": "libero_10", "task_indices": [7], "n_validation": 1}
    base = changed("libero-10", benchmark={"type": "libero", "params": params}, trace={"image_every": 0})
    with rig(base) as play:
        clean, found = prove(base, play, 2, [[0.5, 0, 0, 0, 0, 0, -1]] * 8, drawn=(0, 8))
        levels = {"mass": [1, 4], "friction": [1, 0.01], "strength": [1, 0.5]}
        mixed = under(
            base,
            *((axis, {"levels": two}) for axis, two in levels.items()),
            ("push", {"levels": [0, 0.1], "step": 4}),
        )
        pushed, spared = staggered(play, mixed, [1, 2], [[0.5, 0, 0, 0, 0, 0, -1]] * 8)
        start = play(None, 1, []).hidden["ketchup_1_pos"][0]
    slid = np.linalg.norm(pushed["ketchup_1_pos"] - start)
    assert slid == pytest.approx(0.1 * 0.2 - 0.01 * 9.81 * 0.2**2 / 2, 0.1)  # in the 0.2 s after the push
    assert all(np.array_equal(spared[name], values[-1]) for name, values in clean.hidden.items())
    assert np.array_equal(found["camera"].images["wrist"], clean.images["wrist"])
    for camera, images in clean.images.items():
        dimmed = np.median(found["light"].images[camera] / np.maximum(images, 1))
        assert dimmed == pytest.approx(level(base, "light", 2), abs=0.1)
    moved = found["start"].state["eef_pos"][0] - clean.state["eef_pos"][0]
    assert np.linalg.norm(moved) == pytest.approx(level(base, "start", 2), abs=0.01)
    assert abs(found["start"].state["eef_quat"][0] @ clean.state["eef_quat"][0]) > 0.999
    for name, values in clean.hidden.items():
        assert found["start"].hidden[name][0] == pytest.approx(values[0], abs=1e-4), name
    assert found["paraphrase"].told != clean.told
