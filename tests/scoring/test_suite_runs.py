"""Running a suite, labelling runs with a method, and choosing among checkpoints."""

import json
from pathlib import Path

import pytest

from hylo.bench import BadInput, lock_protocols, merge_runs, run_protocol, run_shard, run_suite, select, table
from support import hylo, ik, measured, small_reach, validation, write_protocol
from support.methods import write_suite

TAG = {"method": "ik", "training_seed": 2}


@pytest.fixture
def pair():
    for name, seeds in (("first", 3), ("second", 4)):
        write_protocol(Path("protocols", f"{name}.yaml"), small_reach(seeds, name=name))
    write_suite("pair", "[first, second]")


def stop_at(count):
    def progress(done, total):
        assert total == 14
        if done >= count:
            raise KeyboardInterrupt

    return progress


@pytest.mark.slow
def test_a_suite_resumes_where_it_stopped(pair):
    whole = run_suite("pair", ik(0.3), "ik", "whole", **TAG)
    with pytest.raises(KeyboardInterrupt):
        run_suite("pair", ik(0.3), "ik", progress=stop_at(7), **TAG)
    assert [path.parent.name for path in Path().glob("scorecards/*/ik.json")] == ["first"]
    seen = []
    done = run_suite("pair", ik(0.3), "ik", resume=True, progress=lambda n, _: seen.append(n))
    assert [measured(card) for card, _ in done] == [measured(card) for card, _ in whole]
    assert seen[0] == 6 and seen[-1] == 14 and len(list(Path("runs").iterdir())) == 2
    assert table(suite="pair")["rows"][0]["cells"]["second"]["training_seeds"] == [2]

    with pytest.raises(KeyboardInterrupt):  # another policy under that name, stopped before the second board
        run_suite("pair", ik(0.05), "ik", progress=stop_at(1))
    assert [card.agent for card, _ in run_suite("pair", ik(0.05), "ik", resume=True)] == [ik(0.05)] * 2


def test_a_suite_that_cannot_be_run_is_refused_at_once(pair):
    lock_protocols()
    write_protocol(Path("protocols/second.yaml"), small_reach(name="second", version="2"))
    lock_protocols()
    with pytest.raises(BadInput, match="version 1 of second, which is retired"):
        run_suite("pair", ik(0.3), "ik")
    with pytest.raises(BadInput, match="no protocol to run"):
        run_suite("libero-published", ik(0.3), "ik")
    assert not Path("runs").exists()


def test_the_method_survives_shards_and_resuming():
    shards = [run_shard(small_reach(), ik(0.3), "ik", shard=(i, 2), **TAG) for i in (1, 2)]
    assert merge_runs(shards)[0].code["method"] == {"id": "ik", "training_seed": 2}
    other = run_shard(small_reach(), ik(0.3), "ik", shard=(2, 2), method="ik", training_seed=3)
    with pytest.raises(BadInput, match="training seed"):
        merge_runs([shards[0], other])
    run_protocol(small_reach(), ik(0.3), "late")
    assert run_protocol(small_reach(), ik(0.3), "late", resume=True, **TAG)[0].method.training_seed == 2
    assert run_protocol(small_reach(), ik(0.3), "late", resume=True)[0].method.id == "ik"
    with pytest.raises(BadInput, match="training seed changed"):
        run_protocol(small_reach(), ik(0.3), "late", resume=True, method="other")
    for options in ({"training_seed": 1}, {"method": "π0"}, {"method": "m", "training_seed": -1}):
        with pytest.raises(BadInput, match=r"method|training_seed"):
            run_protocol(small_reach(), ik(0.3), "bad", **options)


def test_select_ranks_on_the_validation_split_and_writes_nothing():
    found = select("mujoco-reach", {"slow": ik(0.05), "random": "baseline.random", "fast": ik(0.3)})
    assert (found["split"], found["best"], found["tied_with_best"]) == ("validation", "fast", ["slow"])
    assert "20 episodes are too few" in found["verdict"] and not list(Path().iterdir())
    card, _ = run_protocol(validation(10), ik(0.05), "slow")
    assert found["rows"][1]["solved_steps_mean"] == card.metrics["steps_mean"]
    assert [row["tied_with_best"] for row in found["rows"]] == [True, True, False]


@pytest.mark.parametrize(
    ("protocol", "split", "fault"),
    [
        ("mujoco-reach", "heldout", "too high"),
        ("libero-10", None, "no validation split"),
        ("libero-10", "search_val", "has held-out episodes"),
    ],
)
def test_select_refuses_held_out_episodes(protocol, split, fault):
    with pytest.raises(BadInput, match=fault):
        select(protocol, ["baseline.random", ik(1)], split=split)


@pytest.mark.slow
def test_the_commands(pair):
    run = ["bench", "run", "pair", "--policy", "baseline.planar_ik", "--name", "ik", "--method", "ik"]
    done = json.loads(hylo(*run, "--training-seed", 0, "--set", "output_dir=out").stdout)
    assert [(board["protocol"], board["n"]) for board in done["boards"]] == [("first", 6), ("second", 8)]
    assert "| ik " in hylo("bench", "table", "out", "--suite", "pair").stdout
    assert "one protocol" in hylo(*run, "--shard", "1/2", status=2).stderr
    assert "suite of 2" in hylo("bench", "list").stdout
    Path("b.json").write_text(json.dumps(ik(0.3)))
    done = hylo(
        "bench", "select", "first", "--policy", "baseline.random", "b.json", "--policy", json.dumps(ik(0.02))
    )
    assert json.loads(done.stdout)["best"] == "b.json" and "b.json is best" in done.stderr


def test_another_training_seed_never_replaces_a_card():
    card, path = run_protocol(small_reach(1), ik(0.3), "same", **TAG)
    with pytest.raises(BadInput, match="the card of the training seed 2"):
        run_protocol(small_reach(1), ik(0.05), "same", method="ik", training_seed=3)
    assert len(list(Path("runs").iterdir())) == 1
    again, _ = run_protocol(small_reach(1), ik(0.3), "same", **TAG)
    assert (
        "every episode has the same outcome"
        in hylo("bench", "compare", path, f"{card.run_dir}/scorecard.json").stderr
    )
    assert again.run_dir != card.run_dir
