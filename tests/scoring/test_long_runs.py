"""However a run is stopped, split or hit by faults, its card is that of one straight run."""

import json
import os
import random
import resource
import shlex
import shutil
import signal
import time
from pathlib import Path

import psutil
import pytest

from hylo.bench import Execution, merge_runs, run_protocol, run_shard
from hylo.core.digest import noise_seed
from hylo.core.errors import BadInput, RunStopped
from hylo.core.scorecard import Scorecard
from hylo.store.runfolder import RunFolder
from support import DOUBLES, double, hylo, ik, point, small_reach
from support.running import SEEDS, all_gone, command, result, saved_blocks, start, straight, wait_until

SLOW = double("Noisy", pause=0.08, log="started")


def started():
    return [line.split() for line in Path("started").read_text().splitlines()]


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_kills_at_random_moments_lose_nothing(workers):
    moments = random.Random(workers)
    words = command(SLOW, "--resume", "--workers", workers)
    for _ in range(3):
        before = saved_blocks()
        with start(words) as process:
            wait_until(lambda before=before: len(saved_blocks()) > len(before))
            time.sleep(moments.uniform(0, 0.1))
            children = psutil.Process(process.pid).children(recursive=True)
            process.kill()
            wait_until(lambda children=children: all_gone(children), 20)
    finished, again = len(saved_blocks()), len(started())
    assert finished < 2 * SEEDS
    hylo(*words)
    assert len(started()) - again == 2 * SEEDS - finished
    assert result() == straight()
    assert len(list(Path("runs").glob("*/manifest.json"))) == 1


@pytest.mark.slow
@pytest.mark.parametrize(("number", "workers"), [(signal.SIGINT, 1), (signal.SIGINT, 2), (signal.SIGTERM, 2)])
def test_a_signal_ends_the_run_and_says_how_to_go_on(number, workers):
    with start(command(SLOW, "--workers", workers)) as process:
        wait_until(saved_blocks)
        children = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, number)  # as a terminal or a scheduler does
        _, stderr = process.communicate(timeout=30)
    assert process.returncode == 128 + number and "Traceback" not in stderr
    wait_until(lambda: all_gone(children), 20)
    assert not Path("scorecards").exists()
    program, *words = shlex.split(stderr.splitlines()[-1])
    assert (program, words[-1]) == ("hylo", "--resume")
    hylo(*words)
    assert result() == straight()


@pytest.mark.slow
def test_a_full_disk_stops_the_run_and_loses_nothing():
    def no_room_for_long_episodes():
        resource.setrlimit(resource.RLIMIT_FSIZE, (14_000, 14_000))

    words = command(double("Noisy"))
    with start(words, preexec_fn=no_room_for_long_episodes) as process:
        _, stderr = process.communicate()
    assert process.returncode == 1 and "--resume" in stderr and "Traceback" not in stderr
    assert 0 < len(saved_blocks()) < 2 * SEEDS and not list(Path().rglob("*.tmp"))
    saved_blocks()[0].write_bytes(b"")  # and as if the machine had died before the disk had this one
    hylo(*words, "--resume")
    assert result() == straight()


def test_resume_gives_a_policy_no_second_chance():
    policy = double("Faulty", log="started")
    first, _ = run_protocol(small_reach(SEEDS), policy, "n")
    second, _ = run_protocol(small_reach(SEEDS), policy, "n", resume=True)
    assert "error" in first.evidence.status.values()
    assert result(first) == result(second) and len(started()) == 2 * SEEDS


def test_resume_refuses_what_has_changed(tmp_path):
    source = Path(shutil.copy(DOUBLES, tmp_path / "mine.py"))
    policy = {"type": "mine.py:Noisy", "params": {}}
    run_protocol(small_reach(), policy, "n")
    with pytest.raises(BadInput, match="the protocol changed"):
        run_protocol(small_reach(seed=1), policy, "n", resume=True)
    with pytest.raises(BadInput, match="the policy spec changed"):
        run_protocol(small_reach(), policy | {"params": {"pause": 0.001}}, "n", resume=True)
    source.write_text(source.read_text().replace("0.25, 2)", "0.26, 2)"))
    with pytest.raises(BadInput, match=r"source \(mine.py\) changed"):
        run_protocol(small_reach(), policy, "n", resume=True)


def test_resume_refuses_other_weights():
    policy = double("NoisyBlock", weights="weights")
    Path("weights").write_text("a")
    run_protocol(point(), policy, "n")
    Path("weights").write_text("b")
    with pytest.raises(BadInput, match="the weights"):
        run_protocol(point(), policy, "n", resume=True)


def test_an_object_is_never_joined_to_another_objects_episodes():
    with pytest.raises(BadInput, match="as a spec"):
        run_protocol(point(), object(), "n", resume=True)
    with pytest.raises(BadInput, match="as a spec"):
        run_shard(point(), object(), "n", shard=(1, 2))


@pytest.mark.slow
@pytest.mark.parametrize(("how", "cause"), [("kill", "SIGKILL"), ("hang", "no result within 3 s")])
def test_a_policy_that_kills_or_hangs_its_process_loses_only_that_episode(how, cause):
    protocol = small_reach(4)
    execution = Execution(workers=2, episode_timeout=3 if how == "hang" else None)
    card, _ = run_protocol(protocol, double("Faulty", how=how, log="started"), "n", execution=execution)
    sound, _ = run_protocol(protocol, double("Noisy"), "sound")
    doomed = [key for key in card.episodes if noise_seed(0, key) % 4 == 0]
    assert doomed and card.evidence.status == dict.fromkeys(doomed, "error")
    assert card.evidence.steps == sound.evidence.steps | dict.fromkeys(doomed, 0)
    assert card.evidence.starts == sound.evidence.starts
    assert cause in RunFolder.open(card.run_dir).trace(doomed[0])[0].error
    assert len(started()) == 8 + len(doomed) * (how == "kill")  # which may have been the machine's doing
    assert all_gone(psutil.Process(int(pid)) for pid, _ in started() if psutil.pid_exists(int(pid)))


@pytest.mark.parametrize("block_size", [1, 4])
def test_infrastructure_faults_are_retried_a_few_times_and_on_resume(block_size):
    protocol = point(9, 8, {"goal": 2, "faulty": [5], "block_size": block_size})
    expected = result(run_protocol(protocol, double("NoisyBlock"), "n", "straight")[0])
    Path("outage").touch()
    card, _ = run_protocol(protocol, double("NoisyBlock"), "n")
    assert card.evidence.status["point#5"] == "infra_invalid"
    assert len(saved_blocks()) == 8 // block_size + 2
    Path("outage").unlink()
    assert result(run_protocol(protocol, double("NoisyBlock"), "n", resume=True)[0]) == expected
    assert len(saved_blocks()) == 8 // block_size + 3


def test_a_batched_policy_that_kills_its_process_loses_only_that_block():
    card, _ = run_protocol(point(2, 8, {"block_size": 8}), double("DiesInSmallBlocks"), "n", workers=2)
    assert card.evidence.status == {"point#6": "error", "point#7": "error"}


def test_a_simulator_that_kills_its_process_is_not_the_policys_fault():
    Path("fatal").touch()
    card, _ = run_protocol(
        point(9, 3, {"faulty": [1], "outage": "fatal"}), double("NoisyBlock"), "n", workers=2
    )
    assert card.evidence.status["point#1"] == "infra_invalid" and card.metrics["n_scored"] == 2


@pytest.mark.slow
@pytest.mark.parametrize("habit", ["grow", "fork"])
def test_workers_bear_a_policys_habits(habit):
    card, _ = run_protocol(
        small_reach(2), double("Awkward", habit=habit), "n", execution=Execution(episode_timeout=30)
    )
    assert card.metrics["n_scored"] == 4


@pytest.mark.slow
def test_time_suspended_is_not_held_against_an_episode():
    with start(command(SLOW, "--workers", 2, "--episode-timeout", 3)) as process:
        wait_until(saved_blocks)
        os.killpg(process.pid, signal.SIGSTOP)
        time.sleep(3.5)
        os.killpg(process.pid, signal.SIGCONT)
        process.communicate()
    assert result() == straight()


def test_an_episode_whose_policy_swallowed_ctrl_c_is_not_kept():
    hylo(*command(double("Deaf")), "--in-process", status=130)
    assert saved_blocks() == []


def test_a_start_without_resume_strands_nothing():
    def stop_after(count):
        def progress(done, total):
            if done == count:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            run_protocol(small_reach(), SLOW, "n", progress=progress)

    stop_after(5)
    stop_after(1)
    run_protocol(small_reach(), SLOW, "n", resume=True)
    assert len(started()) == 5 + 1 + 1


def test_a_streak_of_faults_stops_the_run_early():
    protocol = point(9, 50, {"goal": 2, "faulty": list(range(3, 50))})
    Path("outage").touch()
    with pytest.raises(RunStopped, match="the simulator is down"):
        run_protocol(protocol, double("NoisyBlock"), "n")
    assert len(saved_blocks()) == 3 + 5 * 3 and not Path("scorecards").exists()
    Path("outage").unlink()
    card, _ = run_protocol(protocol, double("NoisyBlock"), "n", resume=True)
    assert result(card) == result(run_protocol(protocol, double("NoisyBlock"), "n", "straight")[0])


@pytest.mark.slow
def test_two_runs_at_once_into_one_folder():
    with start([*command(SLOW), "--name", "a b"]) as one, start([*command(SLOW), "--name", "a/b"]) as other:
        paths = [json.loads(process.communicate()[0])["scorecard"] for process in (one, other)]
    cards = list(map(Scorecard.load, paths))
    assert [card.policy for card in cards] == ["a b", "a/b"]
    assert result(cards[0]) == result(cards[1]) == straight()


def test_a_run_in_progress_cannot_be_resumed_as_well():
    card, _ = run_protocol(small_reach(1), ik(0.3), "n")
    with RunFolder.open(card.run_dir).claimed(), pytest.raises(BadInput, match="still working"):
        run_protocol(small_reach(1), ik(0.3), "n", resume=True)


@pytest.mark.slow
def test_shards_merge_into_the_straight_card():
    folders = [
        json.loads(hylo(*command(double("Noisy"), "--shard", f"{i}/3", "--out", f"node{i}")).stdout)[
            "run_dir"
        ]
        for i in (3, 1, 2)
    ]
    assert not list(Path().rglob("scorecard*"))
    merged = json.loads(hylo("bench", "merge", *folders).stdout)
    assert result() == straight()
    assert len(list(RunFolder.open(merged["run_dir"]).traces())) == 2 * SEEDS


def test_more_shards_than_blocks():
    folders = [run_shard(small_reach(), ik(0.3), "n", shard=(i, 5)) for i in range(1, 6)]
    assert result(merge_runs(folders)[0]) == result(run_protocol(small_reach(), ik(0.3), "n")[0])


def test_merge_names_every_shard_at_fault():
    def shard(index, policy=None, count=5):
        return run_shard(small_reach(5), policy or double("Noisy"), "n", shard=(index, count))

    foreign, first, doubled, cut, split = (
        shard(2, double("Noisy", pause=0.0)),
        shard(1),
        shard(1),
        shard(3),
        shard(4, count=4),
    )
    next((cut / "traces").iterdir()).unlink()
    stderr = hylo("bench", "merge", foreign, first, doubled, cut, split, status=2).stderr
    for fault in (
        f"{foreign} is from another run",
        f"{split} is from another run",
        f"1/5 was given twice: {first} and {doubled}",
        f"3/5 is unfinished: {cut}",
        "missing: shard 2/5, 4/5, 5/5",
    ):
        assert fault in stderr
    assert not Path("scorecards").exists()
