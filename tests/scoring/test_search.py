"""Single levels, `stress --search` and what reads its cards, where the breaking point can be counted out."""

import json
import logging
import shutil
from pathlib import Path
from unittest.mock import ANY

import numpy as np
import pytest
from scipy.stats import ttest_rel

from hylo.bench import (
    BadInput,
    Scorecard,
    build_site,
    check,
    compare,
    list_episodes,
    load_demonstrations,
    load_protocol,
    read_episode,
    record,
    run_protocol,
    stress,
    table,
    verify,
    write_videos,
)
from support import changed, hylo, ik, measured, point, small_reach, write_protocol
from support.labs import commit, edit, errors, put, start_lab
from support.latex import assert_fits
from support.methods import REFUTED, by_score, on_protocol, report_of
from support.sites import broken_links

MOVER = """
import os, pathlib, signal

class Mover:
    '''It waits, and then needs 10 of the 20 steps.'''

    def __init__(self, waits=6):
        self.waits = waits

    def act(self, obs):
        if os.path.exists("stop") and len(list(pathlib.Path("scorecards").glob("*/*"))) == 3:
            os.kill(os.getpid(), signal.SIGINT)
        if os.path.exists("down") and obs.step == 8 and obs.state["position"][0] == 0:
            raise ConnectionError
        return [1 if obs.step >= self.waits else 0, 0, 0]
"""


def mover(waits=6):
    """It can take a delay of 10 - `waits` steps."""
    Path("mover.py").write_text(MOVER)
    return {"type": "mover.py:Mover", "params": {"waits": waits}}


def race(seeds=12):
    return point(steps=20, seeds=seeds, env={"goal": 10}, trace={"image_every": 0})


def searched(waits=6, name="p", **options):
    return stress(race(), mover(waits), name, axes=["delay"], search=True, **options)["limits"][0]


def boards():
    return sorted(path.name for path in Path("scorecards").iterdir())


def test_a_level_has_one_name_however_it_is_typed():
    named = {load_protocol(f"mujoco-reach+delay={text}").board for text in ("2", "2.0", "02", "20e-1")}
    assert [name for name, _, _ in named] == ["mujoco-reach+delay=2"]
    joined = load_protocol("mujoco-reach+state-noise=.00001+delay=2")
    assert joined.name == "mujoco-reach+state-noise=0.00001+delay=2"
    assert [one.params["levels"] for one in joined.perturb] == [[1e-5], [2]]
    assert joined.perturb[0].params["inputs"] == ["qpos", "qvel", "tip_pos"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("delay=2.5", "whole number"),
        ("delay=-1", "out of range; give 0 to 1000"),
        ("delay=0", "changes nothing"),
        ("action-noise=0,5", "one number, as in action-noise=0.5"),
        ("delay=nan", "one number"),
        ("delay=", "one number"),
        ("no-goal=1", "has no levels"),
        ("dealy=2", "delay"),
    ],
)
def test_a_wrong_level_is_refused_by_its_name(name, message):
    with pytest.raises(BadInput, match=message):
        load_protocol(f"mujoco-reach+{name}")


def test_the_search_finds_the_delay_that_the_steps_allow():
    found = searched()
    assert (found["holds_at"], found["breaks_at"], found["ci95"]) == (4, 6, [4, 6])
    assert found["breaking_point"] == pytest.approx(4 * 1.5**0.25)
    assert {one["level"]: one["success_mean"] for one in found["levels"]} == {3: 1, 4: 1, 6: 0, 8: 0}
    assert boards() == ["point", *(f"point+delay={level}" for level in (3, 4, 6, 8))]
    alone, _ = run_protocol(
        write_protocol(Path("race.yaml"), race()).name + "+delay=6", mover(), "p", "other"
    )
    assert measured(alone) == measured(Scorecard.load("scorecards/point+delay=6/p.json"))


@pytest.mark.slow
def test_the_command_ends_in_a_line_an_axis_and_goes_on_where_it_stopped():
    write_protocol(Path("race.yaml"), race())
    words = ["bench", "stress", "race.yaml", "--policy", json.dumps(mover(10)), "--name", "p", "--search"]
    Path("stop").touch()
    hylo(*words, "--in-process", status=130)
    Path("stop").unlink()
    done = hylo(*words)
    assert "Playing point+delay=1\n" in done.stderr and "Playing point+delay=8\n" not in done.stderr
    report, lines = json.loads(done.stdout), [" ".join(line.split()) for line in done.stderr.splitlines()]
    assert "delay (steps) under 1" in lines and "image-noise (σ, where white is 1) beyond 1" in lines
    assert [one["axis"] for one in report["limits"]] == [
        "delay",
        "action-noise",
        "image-noise",
        "state-noise",
    ]
    assert report["limits"][0]["ci95"] == [None, None] and len(report["probes"]) == 3
    assert "Playing" not in hylo(*words).stderr
    assert "no --shard" in hylo(*words, "--shard", "1/2", status=2).stderr


@pytest.mark.parametrize(
    ("protocol", "waits", "axis", "message", "played"),
    [
        (race(), 11, "delay", "solves 0 of 12 episodes, and a search needs 10", 1),
        (race(9), 0, "delay", "it has 9 episodes", 0),
        (race(), 0, "delay=2", "no ladder", 0),
        (race(), 0, "mass", "mass", 0),
    ],
)
def test_a_search_that_cannot_be_made_is_refused_early(protocol, waits, axis, message, played):
    with pytest.raises(BadInput, match=message):
        stress(protocol, mover(waits), "p", axes=[axis], search=True)
    assert len(list(Path().glob("scorecards/*/*.json"))) == played


def test_a_level_at_which_nothing_is_scored_is_no_breaking_point():
    Path("down").touch()
    report = stress(race(), mover(), "p", axes=["delay"], search=True)
    assert report["limits"] == [] and report["unscored"] == {"delay=8": 12}


def test_the_table_has_a_breaking_point_only_from_a_whole_search_of_one_policy():
    points = [
        searched(waits, f"m-{waits}", method="m", training_seed=waits)["breaking_point"] for waits in (6, 7)
    ]
    searched(0, "sturdy")

    def found(**options):
        rows = table(suite="point+limits", **options)["rows"]
        return {row["method"]: row["limits"].get("delay") for row in rows}

    assert found()["m"]["breaking_point"] == pytest.approx(np.sqrt(np.prod(points)))
    assert found()["sturdy"]["seeds"][0]["holds_at"] == 8
    assert "| sturdy" in table(suite="point+limits", format="markdown", plot="limits.svg")
    assert "steps" in Path("limits.svg").read_text()
    assert "delay_ci95_low" in table(suite="point+limits", format="csv")

    report_of({Path("scorecards/point+delay=11/sturdy.json"): REFUTED})
    assert found(verified="verified") == {"sturdy": None, "m": ANY}
    assert "its card at 11 failed its check" in table(suite="point+limits", verified="verified")["notes"][1]
    run_protocol(_level(4), mover(0), "m-7", method="m", training_seed=7)
    assert found()["m"]["breaking_point"] == points[0]
    assert "only 1 of its 2 training seeds" in table(suite="point+limits", format="markdown")
    shutil.rmtree("scorecards/point+delay=8")
    with pytest.raises(BadInput, match="no policy has a whole search"):
        found()


def test_cards_of_earlier_weights_or_an_earlier_simulator_give_no_breaking_point():
    def axes():
        return list(table(suite="point+limits")["rows"][0]["limits"])

    Path("waits.txt").write_text("6")
    Path("hidden.py").write_text(MOVER.replace("= waits", "= int(open('waits.txt').read())"))
    stress(race(), "hidden.py:Mover", "p", axes=["delay", "image-noise"], search=True)
    assert axes() == ["delay", "image-noise"]
    Path("waits.txt").write_text("2")
    assert stress(race(), "hidden.py:Mover", "p", axes=["delay"], search=True)["limits"][0]["holds_at"] == 8
    assert axes() == ["delay"]
    edit(Path("scorecards/point+delay=8/p.json"), put("code", "behaviour", "another"))
    with pytest.raises(BadInput, match="no policy has a whole search"):
        axes()


def test_faults_of_the_simulator_never_decide_a_breaking_point():
    write_protocol(Path("protocols/returns.yaml"), base := by_score())
    on_protocol(base, "p", scores=np.linspace(90, 110, 20))

    def put_level(level, score, spoiled):
        status = dict.fromkeys(base.episode_keys()[:spoiled], "infra_invalid")
        solved = np.where(np.arange(20) < spoiled, np.nan, 0)
        on_protocol(
            load_protocol(f"returns+delay={level}"), "p", solved=solved, scores=[score] * 20, status=status
        )

    for level, score in ((3, 100), (4, 100), (6, 10)):
        put_level(level, score, 0)
    put_level(8, 10, spoiled=2)  # it is lost whatever those two would have given
    assert table(suite="returns+limits")["rows"][0]["limits"]["delay"]["ci95"] == [4, 6]
    put_level(8, 100, spoiled=10)
    with pytest.raises(BadInput, match="no policy has a whole search"):
        table(suite="returns+limits")


def _level(delay):
    return load_protocol(f"{write_protocol(Path('race.yaml'), race())}+delay={delay}")


@pytest.mark.slow
def test_the_table_fits_a_page():
    stress(race(), mover(), "a_&_b", search=True)
    assert_fits(table(suite="point+limits", format="latex"))


def test_a_score_breaks_where_a_quarter_of_it_is_lost():
    write_protocol(Path("protocols/returns.yaml"), base := by_score())
    clean = np.linspace(900, 1100, 20)
    on_protocol(base, "walker", scores=clean)
    for level in (1, 2, 3, 4, 6, 8, 11):
        on_protocol(load_protocol(f"returns+delay={level}"), "walker", scores=clean * (1 - level / 20))
    on_protocol(base, "faller", scores=-clean)
    (row,) = table(suite="returns+limits")["rows"]
    assert row["limits"]["delay"]["breaking_point"] == pytest.approx(np.sqrt(4 * 6))


@pytest.mark.slow
def test_cards_of_levels_are_checked_verified_and_published_like_any():
    start_lab(small_reach(6))
    limit = stress("small", ik(2), "ik", axes=["delay"], search=True)["limits"][0]
    run_protocol("small+action-noise=0.3+delay", ik(2), "ik")
    assert errors(check()) == []
    commit()
    assert {one.level for one in verify(out="verified").levels.values()} == {"re-run"}
    build_site(verified="verified")
    (page,) = (
        path.read_text()
        for path in Path("_site/boards").glob("*/index.html")
        if 'id="limits"' in path.read_text()
    )
    assert f"<b>{limit['breaking_point']:.3g}</b>" in page and broken_links(Path("_site")) == []
    assert "delay=8" not in page.partition("</details>")[2]

    forged = changed("small+delay=8", perturb=load_protocol("small+delay=1").perturb)
    run_protocol(forged, ik(2), "forger")
    assert "has no version 1 with the digest" in errors(check())[0]


def test_joined_variants_are_axes_too():
    report = stress(race(), mover(), "p", axes=["delay=3.0+delay=2", "delay=4"])
    assert [(one["axis"], one["success_mean"]) for one in report["axes"]] == [
        ("delay=3+delay=2", 0),
        ("delay=4", 1),
    ]
    assert stress(_level(3), mover(), "p", axes=["delay=2"])["axes"][0]["drop"] == 1


def test_traces_and_recordings_say_their_levels():
    start_lab()
    _, path = run_protocol("small+action-noise=0.3+delay", ik(2), "ik")
    for one in list_episodes(path):
        delay = (2, 4, 8)[int(one["key"].rpartition("#")[2]) % 3]
        assert one["levels"] == {"action_noise": 0.3, "action_delay": delay}
    assert hylo("bench", "trace", path).stdout.split()[:3] == ["episode", "action_noise", "action_delay"]
    record("mujoco-reach+delay=3", ik(2), "demos", episodes=1)
    assert set(load_demonstrations("demos", ["level.action_delay"])[0]) == {3}


def test_compare_tests_who_loses_less_and_not_who_is_ahead():
    write_protocol(Path("protocols/returns.yaml"), base := by_score())
    rng, paths, drops = np.random.default_rng(0), [], []
    for name, clean, loss in (("steady", 500, 50), ("fast", 1000, 300)):
        drops.append(rng.normal(loss, 100, 20))
        on_protocol(base, name, scores=np.full(20, clean))
        paths.append(on_protocol(load_protocol("returns+delay=1"), name, scores=clean - drops[-1]))
    done, expected = hylo("bench", "compare", *paths), ttest_rel(*drops)
    found = json.loads(done.stdout)
    assert found["ahead"] == "baseline" and "steady loses less, by" in done.stderr
    assert found["drop_difference_p"] == pytest.approx(expected.pvalue)
    assert found["drop_difference_ci95"] == pytest.approx(expected.confidence_interval())


@pytest.mark.slow
def test_video_and_compare_find_the_same_policys_clean_card():
    start_lab(small_reach(8))
    for name, gain in (("hasty", 40), ("calm", 0.3)):
        stress("small", ik(gain), name, axes=["delay=8"])
    clean, slow, calm_clean, calm = (
        Scorecard.load(f"scorecards/{board}/{name}.json").episodes
        for name in ("hasty", "calm")
        for board in ("small", "small+delay=8")
    )
    lost = [key for key in clean if clean[key] and not slow[key]]
    videos = write_videos(None, "scorecards/small+delay=8/hasty.json", lost=True, limit=2, every=100)
    assert (
        [video.stem.split("-")[-3] for video in videos] == [key.rpartition("#")[2] for key in lost[:2]] != []
    )

    paths = [f"scorecards/small+delay=8/{name}.json" for name in ("calm", "hasty")]
    gaps = [(calm_clean[key] - calm[key]) - (clean[key] - slow[key]) for key in clean]
    found = compare(*paths)
    assert found["drop_difference"] == pytest.approx(np.mean(gaps)) != 0

    run_protocol("small", ik(3), "hasty")  # the clean card is now another policy's
    assert "drop_difference" not in compare(*paths)
    with pytest.raises(BadInput, match="clean card"):
        write_videos(None, paths[1], lost=True)


def test_a_quick_trial_plays_the_same_episodes_on_a_board_of_its_own(caplog):
    start_lab(small_reach(4))
    Path("counter.py").write_text(
        "import numpy as np\nclass Counter:\n"
        "    def reset(self, episode): self.noise = (episode.task_index, episode.noise_seed % 7)\n"
        "    def act(self, obs): return np.array(self.noise) / 7\n"
    )
    whole, whole_path = run_protocol("small", "counter.py:Counter", "p")
    last = load_protocol("small").task_ids()[-1]
    with caplog.at_level(logging.INFO):
        trial, path = run_protocol(
            "small", "counter.py:Counter", "p", episodes=2, tasks=[last.rpartition("/")[2]]
        )
    assert list(trial.episodes) == [key for key in whole.episodes if key.startswith(last)][:2]
    for key in trial.episodes:
        actions = [read_episode(one, key).arrays["executed"] for one in (path, whole_path)]
        np.testing.assert_array_equal(*actions)
    assert "not for submitting" in caplog.text and "neither built in" in errors(check())[0]
    assert write_videos(None, path, limit=1, every=100)

    report = stress("small", ik(2), "ik", axes=["delay"], episodes=3)
    assert sum(level["n"] for level in report["axes"][0]["levels"]) == 3 * len(whole.per_task)
    for wrong, message in (
        ({"episodes": 5}, "only 4 episodes"),
        ({"episodes": 0}, "from 1"),
        ({"tasks": ["x"]}, "task"),
    ):
        with pytest.raises(BadInput, match=message):
            run_protocol("small", ik(2), "ik", **wrong)
