"""Environments that do not say what they do: a restart, a stack of frames, a time limit of their own."""

from importlib.metadata import version
from pathlib import Path

import gymnasium
import pytest
from gymnasium.envs.registration import EnvSpec

from hylo.bench import BadInput, RunFailed, RunStopped, evaluate, run_protocol, stress, write_videos
from support.carts import Cart, Constant, Driver, Looks, Spring, carts


def test_a_simulation_that_diverges_is_not_solved_by_mujocos_restart():
    slider = carts("HomeSlider-v0", steps=100, episodes=3)
    card, _ = run_protocol(slider, Spring(25), "stable")
    assert card.n_solved == 3 and card.code["packages"]["mujoco"] == version("mujoco")
    with pytest.raises((RunFailed, RunStopped), match="diverged"):
        run_protocol(slider, Spring(1e5), "unstable")
    assert not Path("scorecards/cart/unstable.json").exists()


@pytest.mark.parametrize(
    ("task", "kwargs"),
    [
        ("StackedCart-v0", {"shape": [4, 4, 3]}),
        ("StackedCart-v0", {"shape": [16, 16]}),
        ("SeenCart-v0", {"shape": [3, 4, 4]}),
        ("SeenCart-v0", {"shape": [16, 16]}),
        ("SeenCart-v0", {"shape": [3, 16, 16], "dtype": "float32"}),
    ],
    ids=["stack", "grey stack", "channels first", "grey", "floats"],
)
def test_a_policy_that_sees_only_pixels_needs_the_camera(task, kwargs):
    report = stress(carts(task, **kwargs), Looks(), "p", axes=["blind"])
    assert (report["clean"], report["probes"][0]["success_mean"], report["probes"][0]["verdict"]) == (
        1,
        0,
        "needs",
    )


def test_an_inner_time_limit_is_refused_unless_it_is_the_protocols():
    with pytest.raises(BadInput, match="truncated at step 12, before the protocol's max_steps of 30"):
        run_protocol(carts("ShortCart-v0", limit=12), Driver(), "p")
    assert not list(Path().glob("scorecards/*/*"))
    assert 0 < run_protocol(carts("ShortCart-v0", limit=12, steps=12), Driver(), "p")[0].n_solved < 12


def test_an_environment_may_truncate_for_leaving_its_arena():
    card, _ = run_protocol(carts(arena=2.5), Constant(1), "p")
    assert (card.n_solved, card.metrics["n_scored"]) == (0, 12) and max(card.evidence.steps.values()) <= 16


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_environment_that_cannot_render_says_so(caplog):
    card, _ = run_protocol(carts(), Driver(), "p")
    assert write_videos(carts(), card.run_dir) == [] and "it draws no picture" in caplog.text


def test_a_file_that_is_run_again_leaves_the_callers_registration_alone(monkeypatch):
    monkeypatch.setitem(gymnasium.registry, "Mine-v0", mine := EnvSpec("Mine-v0", lambda: Cart(arena=0)))
    Path("mine.py").write_text(
        "import gymnasium\nfrom support.carts import Cart\ngymnasium.register('Mine-v0', Cart)"
    )
    assert evaluate(carts("Mine-v0", {"module": "mine.py"}), Driver()).success_mean == 1
    assert gymnasium.registry["Mine-v0"] is mine
