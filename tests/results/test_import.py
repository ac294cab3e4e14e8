"""Importing other evaluators' results, in each shape that their versions write."""

import json
import math
from pathlib import Path

import pytest

from hylo.bench import compare, import_results, leaderboard
from hylo.core.errors import BadInput
from hylo.core.scorecard import Scorecard
from hylo.results.compare.admission import comparison_of
from hylo.results.importers.cards import import_faults
from hylo.review.check.figures import figure_faults
from support import ROOT, hylo


def vla(tasks, old=False, first=0, params=None, **config):
    """`tasks` maps a task to marks like "10-": solved, unsolved, and timed out."""

    def episode(task, number, mark):
        result = {"success": mark == "1"}
        ending = {"failure_reason": "timeout"} if mark == "-" else {"steps": 50 + number}
        if old:
            return {"episode_id": f"{task}_ep{number}", **result, **ending}
        return {"episode_id": number, "episode_idx": number, "metrics": result, **ending}

    return {
        "benchmark": "LIBEROBenchmark_libero_goal",
        "harness_version": "0.0.4" if old else "0.8.0",
        "config": {
            "benchmark": "vla_eval.benchmarks.libero.benchmark:LIBEROBenchmark",
            "mode": "sync",
            "params": {"suite": "libero_goal", "seed": 7} | (params or {}),
            **config,
        },
        "tasks": [
            {"task": task, "episodes": [episode(task, n, mark) for n, mark in enumerate(marks, first)][::-1]}
            for task, marks in tasks.items()
        ],
    }


def lerobot(marks, task_id=0, seeds=False):
    metrics = {"successes": [mark == "1" for mark in marks], "sum_rewards": [math.nan]}
    if seeds:
        metrics["per_episode"] = [{"success": mark == "1", "seed": 1000 + n} for n, mark in enumerate(marks)]
    return {"per_task": [{"task_group": "libero_goal", "task_id": task_id, "metrics": metrics}]}


def written(*contents):
    paths = [Path(f"part{number}.json") for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_text(json.dumps(content))
    return paths


def imported(*contents, name="model", **options):
    return import_results(written(*contents), name, **options)[0]


def test_old_and_new_files_of_one_setup_share_a_board_and_are_paired():
    old = imported(vla({"open_ep1 drawer": "1-0", "b": "111"}, old=True), name="old")
    seeing = {"send_state": True, "image_resolution": 224, "seed": 7.0, "num_steps_wait": 10}
    new = imported(vla({"b": "011", "open_ep1 drawer": "111"}, params=seeing, hz=10.0), name="new")
    assert list(old.episodes.items())[3:] == [
        (f"open_ep1 drawer#{n}", x) for n, x in enumerate([1.0, None, 0.0])
    ]
    (board,) = leaderboard()
    assert [(row["policy"], row["n_solved"], row["imported"]) for row in board["rows"]] == [
        ("new", 5, True),
        ("old", 4, True),
    ]
    result = compare(new, old)
    assert (result["n_pairs"], result["candidate_wins"], result["parent_wins"]) == (5, 1, 1)
    assert result["unscored_as_failure"]["candidate_wins"] == 2


def test_what_decides_the_episodes_decides_the_board():
    tasks = {"a": "11"}
    setups = [
        vla(tasks),
        vla(tasks, params={"seed": 8}),
        vla(tasks, params={"suite": "libero_10"}),
        vla(tasks, params={"max_steps": 100}),
        vla(tasks, max_steps=200),
        vla(tasks, mode="live", hz=10),
        vla(tasks, mode="live", hz=20),
        vla(tasks, first=1),
    ]
    assert len({imported(setup).protocol_digest for setup in setups}) == len(setups)


def test_shards_are_joined_and_their_faults_named(caplog):
    halves = vla({"a": "10"}, episodes_per_task=4), vla({"a": "11"}, first=2, episodes_per_task=4)
    whole = imported(*halves)
    assert (list(whole.episodes.values()), whole.notes) == ([1, 0, 1, 1], None)
    assert "a#2, a#3" in imported(halves[0]).notes and "Incomplete" in caplog.text
    with pytest.raises(BadInput, match=r"repeated episodes: 'a#1' \(in part0.json, part1.json\)"):
        imported(halves[0], vla({"a": "1"}, first=1))
    with pytest.raises(BadInput, match=r"differ in seed \(7 and 9\)"):
        imported(halves[0], vla({"b": "1"}, params={"seed": 9}))


def test_one_instruction_in_two_scenes_is_two_tasks():
    content = vla({"stack": "10"})
    for task_id, episode in enumerate(content["tasks"][0]["episodes"]):
        episode |= {"task_id": task_id, "episode_idx": 0}
    assert imported(content).episodes == {"stack (task 0)#0": 0.0, "stack (task 1)#0": 1.0}


@pytest.mark.parametrize("seeds", [False, True])
def test_lerobots_libero_files_are_never_paired(seeds):
    good = imported(lerobot("11111", 0, seeds), lerobot("11110", 1, seeds), name="good")
    poor = imported(lerobot("00011", 0, seeds), lerobot("00001", 1, seeds), name="poor")
    result = compare(good, poor)
    assert (result["test"], result["n_pairs"], result["candidate_wins"]) == ("fisher", 0, None)
    assert result["p_value"] == pytest.approx((10 * 120 + 45) / math.comb(20, 12))
    assert (
        "good is ahead of poor (9/10 to 3/10 solved, unpaired" in comparison_of(good, poor, False).sentence()
    )


def test_the_oldest_lerobot_files_on_the_command_line():
    episodes = [{"episode_ix": n, "seed": 5 + n, "success": x} for n, x in enumerate([True, False, math.nan])]
    (path,) = written({"per_episode": episodes, "aggregated": {"pc_success": math.nan}})
    done = hylo("bench", "import", path, "--name", "act", "--benchmark", "xarm")
    printed = json.loads(done.stdout)
    assert Path(printed["scorecard"]).match("scorecards/imported-lerobot-eval-xarm-3ep-????/act.json")
    assert "1/3 (33.3%)" in done.stderr
    assert (printed["success_mean"], printed["n"], printed["n_unscored"]) == (0.5, 2, 1)
    assert "unpaired" in done.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([], "format is unknown.*vla-eval.*lerobot-eval.*table of trials"),
        ({"protocol_digest": "x"}, "scorecard already"),
        ({"per_task": []}, "0 episodes"),
        ({"per_episode": [{"success": 0.5}]}, "per_episode.0.success"),
        ({"benchmark": "b", "tasks": [{"task": "t", "episodes": [{"episode_id": "x"}]}]}, "_ep<N>"),
        (
            {"benchmark": "b", "tasks": [{"task": "t", "episodes": [{"episode_id": -1}]}]},
            "episode_id: should be a name or a whole number from 0, not -1$",
        ),
    ],
)
def test_what_cannot_be_imported(content, message):
    with pytest.raises(BadInput, match=rf"part0\.json: .*{message}"):
        imported(content)


def test_rewards_written_as_text_are_still_scores():
    episodes = [{"success": True, "max_reward": "1.0"}, {"success": False, "max_reward": "0.25"}]
    assert list(imported({"per_episode": episodes}).evidence.scores.values()) == [1, 0.25]


def test_an_edited_import_no_longer_fits_its_digest():
    card = imported(lerobot("110"))
    evidence = card.code["evidence"]
    edits = {
        "episodes": {"episodes": dict(list(card.episodes.items())[:2])},
        "protocol": {"protocol": "mujoco-reach"},
        "protocol_digest": {"protocol_digest": "a76c7037efb84660"},
        "code.evidence.imported": {
            "code": {"evidence": evidence | {"imported": evidence["imported"] | {"paired": True}}}
        },
    }
    assert import_faults(card) == []
    for field, edit in edits.items():
        assert [fault.split(":")[0] for fault in import_faults(card.model_copy(update=edit))] == [field]


def test_what_changes_no_episode_changes_no_board():
    tasks = {"a": "11"}
    setups = [
        vla(tasks),
        vla(tasks, params={"state_format": "ee_rot6d", "absolute_action": True, "flip_wrist_image": False}),
        vla(tasks, params={"max_steps": 300, "env_seed": 7}),
        vla(tasks, max_steps=300, params={"max_steps": 100}),
    ]
    assert len({imported(setup).board for setup in setups}) == 1
    assert (
        imported(vla(tasks, mode="live")).board
        == imported(vla(tasks, mode="live", hz=10.0, paced=True)).board
    )
    spelled_out = robotwin("10", task_config="demo_clean", seed=0, fast_render=True)
    assert (
        imported(robotwin("10")).board
        == imported(spelled_out).board
        != imported(robotwin("10", seed=1)).board
    )


def test_the_released_boards_are_kept():
    content = {"per_task": [{"task_group": "made_up", "task_id": 0, "metrics": {"successes": [True, True]}}]}
    (path,) = (ROOT / "tests" / "stored" / "0.1" / "scorecards").glob("imported-*/other.json")
    assert imported(content).board == Scorecard.load(path).board


def robotwin(marks, known=("seed", "task_idx"), **params):
    episodes = [
        {"episode_id": 0, "episode_idx": 0, "metrics": {"success": mark == "1"}}
        | {key: {"seed": 100_000.0 + 3 * n, "task_idx": n}[key] for key in known}
        for n, mark in enumerate(marks)
    ]
    config = {"benchmark": "x:RoboTwinBenchmark", "episodes_per_task": 1, "params": {"test_num": 3} | params}
    return {"benchmark": "press", "config": config, "tasks": [{"task": "press", "episodes": episodes[::-1]}]}


def test_robotwins_episodes_are_told_apart_by_their_seeds():
    card = imported(robotwin("110"))
    assert card.episodes == {"press#100000": 1, "press#100003": 1, "press#100006": 0}
    assert (card.paired, card.notes) == (True, None)
    assert "1 of the 3 episodes" in imported(robotwin("11")).notes
    for known in (("task_idx",), ()):
        card = imported(robotwin("110", known))
        assert (card.paired, sorted(card.episodes.values())) == (False, [0, 1, 1])
        with pytest.raises(BadInput, match="repeated episodes"):
            imported(robotwin("110", known), robotwin("110", known))


def test_an_interrupted_run_says_so(caplog):
    card = imported(vla({"a": "11"}, episodes_per_task=2) | {"partial": True}, notes="mine")
    assert card.notes == "mine\nIncomplete: the run was interrupted (`partial: true`)."
    assert "interrupted" in caplog.text


def layouts(group, marks, rewards, first=1000):
    """One run, as lerobot 0.3, 0.4 and 0.7.1 write it."""
    episodes = [
        {"episode_ix": n, "seed": first + n, "success": mark == "1", "max_reward": reward}
        for n, (mark, reward) in enumerate(zip(marks, rewards, strict=True))
    ]
    lists = {"successes": [mark == "1" for mark in marks], "max_rewards": rewards}
    return [{"per_episode": episodes}] + [
        {"per_task": [{"task_group": group, "task_id": 0, "metrics": metrics}]}
        for metrics in (lists, lists | {"per_episode": episodes})
    ]


@pytest.mark.parametrize(
    ("group", "suite", "paired"),
    [("pusht", "PushT", [True, False, True]), ("aloha", "aloha-cube", [False] * 3)],
)
def test_lerobots_versions_share_a_board_and_give_scores(group, suite, paired):
    cards = [imported(content, suite=suite) for content in layouts(group, "100", [1.0, 0.5, 0.0])]
    assert len({card.board for card in cards}) == 1 and [card.paired for card in cards] == paired
    for card in cards:
        assert (card.metrics["score_mean"], list(card.evidence.scores.values())) == (0.5, [1, 0.5, 0])
        assert import_faults(card) == list(figure_faults(card)) == []


def test_pusht_pairs_by_seed():
    ours, theirs = layouts("pusht", "110", [1, 1, 0.5])[2], layouts("pusht", "100", [1, 0.7, 0.3])[0]
    theirs["per_episode"].reverse()
    cards = imported(ours, name="ours"), imported(theirs, name="theirs", suite="pusht")
    result = compare(*cards)
    assert (result["n_pairs"], result["candidate_wins"], result["parent_wins"]) == (3, 1, 0)
    assert (result["score"]["n_pairs"], result["score"]["difference"]) == (3, pytest.approx(0.5 / 3))
    with pytest.raises(BadInput, match=r"differ in episodes \(3 and 3; only one has 'pusht/0#1000'\)"):
        compare(cards[0], imported(layouts("pusht", "110", [1, 1, 0], first=1001)[2]))


def test_a_missing_reward_gives_no_mean_score(caplog):
    card = imported(layouts("pusht", "10", [1.0, math.nan])[2])
    assert "score_mean" not in card.metrics and "no mean score" in caplog.text


def test_suite_keeps_alohas_tasks_apart(caplog):
    content = layouts("aloha", "10", [4, 1])[1]
    assert imported(content, suite="aloha-insertion").board != imported(content, suite="aloha-cube").board
    assert not caplog.text
    imported(content)
    assert "Name the task with --benchmark" in caplog.text


def test_a_refusal_to_compare_names_the_setting(caplog):
    cards = imported(vla({"a": "11"})), imported(vla({"a": "11"}, max_steps=99, params={"seed": 8}))
    changes = r"differ in params.seed \(7 and 8\), max_steps \(not set and 99\)\."
    with pytest.raises(BadInput, match=changes):
        compare(*cards)
    assert f"not on the board {cards[0].protocol}: they differ in max_steps (99 and not set)" in caplog.text
    with pytest.raises(BadInput, match=r"the tool that measured them \(vla-eval and lerobot-eval\)"):
        compare(cards[0], imported(lerobot("11")))


@pytest.mark.parametrize(
    ("name", "said"),
    [("trials.xlsx", "Save As > .CSV UTF-8"), ("cut.json", "vla-eval.*lerobot-eval.*table of trials")],
)
def test_an_unknown_file_is_told_what_is_read(name, said):
    Path(name).write_bytes(b"PK\x03\x04\x80" if name.endswith("xlsx") else b"{\x80")
    with pytest.raises(BadInput, match=rf"^{name}: .*{said}"):
        import_results([name], "p")


def test_compare_says_when_it_tests_checkpoints_of_methods(caplog):
    def path(method, seed):
        files = written(vla({"a": "10"}))
        return import_results(files, f"{method}-{seed}", method=method, training_seed=seed)[1]

    flow, bc = path("flow", 0), path("bc", 0)
    assert Scorecard.load(bc).code["method"] == {"id": "bc", "training_seed": 0}
    assert "checkpoints_only" not in compare(flow, bc) and not caplog.text
    other = path("bc", 1)
    assert (
        compare(flow, bc)["checkpoints_only"] and "not their methods: bc has 2 training seeds" in caplog.text
    )
    assert compare(other, bc)["checkpoints_only"] and "one method, bc, from two training seeds" in caplog.text


def test_pusht_pairs_by_seed_under_its_gymnasium_name():
    new = imported(layouts("PushT-v0", "1" * 12 + "0" * 8, [1] * 20)[2], name="new")
    old = imported(layouts("pusht", "1" * 6 + "0" * 14, [1] * 20)[0], name="old", suite="pusht")
    result = compare(new, old)
    assert (result["n_pairs"], result["candidate_wins"], result["parent_wins"]) == (20, 6, 0)
    assert result["p_two_sided"] == pytest.approx(1 / 32)


@pytest.mark.parametrize(
    ("content", "where", "key", "right", "wrong"),
    [
        (lerobot("110"), ["overall"], "pc_success", 66.7, 100.0),
        (lerobot("110"), ["overall"], "n_episodes", 3, 30),
        (lerobot("110"), ["per_group", "libero_goal"], "n_success", 2, 3),
        (lerobot("110"), ["per_task", 0], "pc_success", 200 / 3, 0.0),
        (layouts("pusht", "10", [1, 0])[0], ["aggregated"], "pc_success", 50, 0.5),
        (vla({"a": "1-0"}, old=True), [], "overall_success_rate", 1 / 3, 0.9),
        (vla({"a": "1-0"}), [], "mean_success", 0.5, 1),
        (vla({"a": "10", "b": "11"}), ["tasks", 1], "num_episodes", 2, 50),
    ],
)
def test_totals_that_contradict_the_episodes_are_named(content, where, key, right, wrong, caplog):
    totals = content
    for step in where:
        totals = totals[step] if isinstance(step, int) else totals.setdefault(step, {})
    for harmless in (right, math.nan, None, "n/a"):
        totals[key] = harmless
        honest = imported(content, suite="s")
        assert honest.notes is None and not caplog.text
    totals[key] = wrong
    card = imported(content, suite="s")
    named = f"{'.'.join(map(str, [*where, key]))} is {wrong:g}, but"
    assert named in card.notes and named in caplog.text and card.episodes == honest.episodes
