"""`stress`, on policies whose weaknesses and reliance are known by construction."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from hylo.bench import BadInput, Execution, Scorecard, check, run_protocol, stress, table, verify
from support import changed, double, hylo, ik, measured, point, small_reach, write_protocol
from support.labs import start_lab
from support.meta_world import small_metaworld, use_metaworld
from support.peers import gym_protocol
from support.stress import under

POLICIES = """
import os, pathlib, signal, traceback

class Uses:
    '''It goes right, which solves the task, unless an input that it `uses` is gone.'''

    def __init__(self, uses=(), log=None, stops_at=None):
        self.uses, self.log, self.stops_at = uses, log and pathlib.Path(log), stops_at
        self.note("loaded")

    def note(self, text):
        if self.log:
            with self.log.open("a") as file:
                print(text, file=file)

    def reset(self, episode):
        audited = any(frame.f_code.co_name == "_ask" for frame, _ in traceback.walk_stack(None))
        self.note("asked again" if audited else "episode")
        self.unlucky = episode.noise_seed % 25 == 0
        if self.stops_at and self.log.read_text().count("episode") == self.stops_at:
            os.kill(os.getpid(), signal.SIGINT)

    def act(self, obs):
        fine = {
            "words": bool(obs.instruction),
            "rarely": bool(obs.instruction) or not self.unlucky,
            "sight": obs.step == 0 or obs.images["eye"].max() > 0,
            "crash": "crash" not in self.uses or obs.instruction.split()[0],
        }
        return [1 if all(fine[name] for name in self.uses) else 0, 0, 0]
"""


def uses(*inputs, **params):
    Path("mine.py").write_text(POLICIES)
    return {"type": "mine.py:Uses", "params": {"uses": list(inputs), **params}}


def short(seeds=100):
    return point(steps=6, seeds=seeds, env={"goal": 3}, trace={"image_every": 0})


def cards():
    return {card.protocol: card for card in map(Scorecard.load, Path("scorecards").glob("*/*.json"))}


@pytest.mark.parametrize(
    ("inputs", "verdicts"),
    [
        (["words"], ["does not need", "does not need", "needs"]),
        (["sight"], ["needs", "needs", "does not need"]),
        (["rarely"], ["does not need", "does not need", "unclear"]),
    ],
)
def test_the_three_verdicts(inputs, verdicts):
    report = stress(short(), uses(*inputs), "p", axes=["blind", "frozen-camera", "no-instruction"])
    assert [probe["verdict"] for probe in report["probes"]] == verdicts
    assert (report["clean"], report["stressed"], report["axes"]) == (1, None, [])


def test_the_command_reports_from_which_level_on_a_delay_hurts():
    write_protocol(Path("short.yaml"), short(30))
    done = hylo("bench", "stress", "short.yaml", "--policy", json.dumps(uses()), "--name", "p")
    report = json.loads(done.stdout)
    delay, noise, image = report["axes"]
    # Three steps to the goal out of six: a delay of 2 leaves time, and one of 4 does not.
    assert [
        tuple(one[k] for k in ("level", "n", "success_mean", "clean_mean")) for one in delay["levels"]
    ] == [(2, 10, 1, 1), (4, 10, 0, 1), (8, 10, 0, 1)]
    assert (delay["drop"], delay["p_two_sided"], delay["established"]) == (
        pytest.approx(2 / 3),
        pytest.approx(2**-19),
        True,
    )
    assert (image["axis"], image["drop"], image["established"]) == ("image-noise", 0, False)
    assert report["stressed"] == pytest.approx((1 / 3 + noise["success_mean"] + 1) / 3)
    assert (
        "(steps), each against its own episodes when clean; significant from level 4" in done.stderr
        and len(cards()) == 7
    )
    # The protocol was given by its path, so only its cards tell what the suite is.
    (row,) = table(suite="point+stress")["rows"]
    assert row["mean"] == pytest.approx(report["stressed"]) and table(suite="short.yaml+stress")["rows"] == [
        row
    ]


@pytest.mark.slow
def test_its_cards_are_those_of_run_and_are_verified_like_any():
    start_lab()
    stress("small", ik(0.3), "ik", method="ik", training_seed=2)
    made = cards()
    assert sorted(made) == [
        "small",
        *(f"small+{n}" for n in ("action-noise", "delay", "no-goal", "no-instruction", "state-noise")),
    ]
    for name, card in made.items():
        assert measured(run_protocol(name, ik(0.3), "ik", "alone")[0]) == measured(card)
        assert card.method.training_seed == 2
    assert check().passed
    forged = Path("scorecards/small+no-goal/ik.json")
    forged.write_text(forged.read_text().replace('"target_pos"', '"qvel"'))
    assert not check().passed
    forged.unlink()
    shutil.rmtree("scorecards/small+no-instruction")
    assert {entry.level for entry in verify().levels.values()} == {"re-run"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "execution", [Execution(workers=2), Execution(workers=2, executor="ray")], ids=["local", "ray"]
)
def test_each_worker_loads_the_policy_once(execution, tmp_path):
    policy = uses("words", log=str(tmp_path / "log"))
    report = stress(short(12), policy, "p", execution=execution)
    assert Path("log").read_text().count("loaded") == 2 and Path("log").read_text().count("episode") == 7 * 12
    assert report == stress(short(12), policy, "p", "alone")


def test_only_what_is_missing_or_outdated_is_played():
    def played(**options):
        Path("log").write_text("")
        stress(short(5), policy, "p", **options)
        return Path("log").read_text().count("episode") / 5

    policy = uses(log="log")
    run_protocol(short(5), policy, "p", method="mine")
    assert (played(axes=["delay"]), played(), played()) == (1, 5, 0)
    assert {card.method.id for card in cards().values()} == {"mine"}
    Path("scorecards/point+blind/p.json").unlink()
    assert (played(), len(cards()), played(again=True, axes=["blind"])) == (0, 7, 2)  # its run is still there
    shutil.rmtree("runs")  # with the samples, by which the policy is known again
    assert played() == 7
    Path("mine.py").write_text(f"{POLICIES}# trained further")
    assert played(axes=["delay"]) == 2


@pytest.mark.slow
def test_an_interrupted_one_goes_on_where_it_stopped():
    write_protocol(Path("short.yaml"), short(20))
    command = [
        "bench",
        "stress",
        "short.yaml",
        "--policy",
        json.dumps(uses(log="log", stops_at=50)),
        "--name",
        "p",
    ]
    assert "To resume" in hylo(*command, "--in-process", status=130).stderr and len(cards()) in (2, 3)
    report = json.loads(hylo(*command).stdout)
    assert 140 <= Path("log").read_text().count("episode") <= 143
    assert report == stress(short(20), uses(), "p", "straight")


def test_a_policy_that_crashes_without_an_input_still_gets_its_report():
    report = stress(short(20), uses("crash"), "p", axes=["no-instruction", "delay"])
    assert report["unscored"] == {"no-instruction": 20} and report["probes"][0]["verdict"] == "needs"
    assert sorted(cards()) == ["point", "point+delay"]


def test_what_the_simulator_lacks_is_left_out_unless_it_is_asked_for():
    policy = double("Script", chunks=[[1, 0]])
    report = stress(gym_protocol(), policy, "p")
    assert [axis["axis"] for axis in report["axes"]] == ["delay", "action-noise"] and not report["probes"]
    with pytest.raises(BadInput, match="has no camera"):
        stress(gym_protocol(), policy, "p", axes=["image-noise"])


@pytest.mark.parametrize(
    ("axis", "said"),
    [
        ("dealy", "--axis: unknown axis or probe 'dealy'; did you mean 'delay'?"),
        ("mujoco-table", "mujoco-table is no variant of mujoco-reach"),
        ("far.yaml", "qpos has 2 numbers"),
    ],
)
def test_a_fault_shows_before_anything_runs(axis, said):
    write_protocol(Path("far.yaml"), under("mujoco-reach", ("blank", {"inputs": ["qpos[7]"]})))
    options = "--policy", "baseline.planar_ik", "--name", "p", "--axis", "delay", "--axis", axis
    done = hylo("bench", "stress", "mujoco-reach", *options, status=2)
    assert said in done.stderr and len(done.stderr.splitlines()) == 1
    assert [path.name for path in Path().iterdir()] == ["far.yaml"]


def test_a_lab_keeps_its_own_names_and_its_own_suite():
    late = changed(small_reach(), name="small+delay", timing={"mode": "realtime", "latency_s": 0.05})
    shaky = changed(under(small_reach(), ("action_noise", {"levels": [9]})), name="small+shaky")
    start_lab(small_reach(), late, shaky)
    policy = double("RepeatedIK", chunk=6)
    assert [axis["axis"] for axis in stress("small", policy, "p")["axes"]] == [
        "delay",
        "action-noise",
        "state-noise",
    ]
    assert cards()["small+delay"].protocol_digest == late.digest
    suite = {"name": "small+stress", "version": "1", "boards": ["small", "small+shaky", "small+state-noise"]}
    Path("protocols/suite.yaml").write_text(yaml.safe_dump(suite))
    report = stress("small", policy, "p")
    assert [axis["axis"] for axis in report["axes"]] == ["shaky", "state-noise"] and len(
        report["probes"]
    ) == 2
    assert table(suite="small+stress")["rows"][0]["mean"] == pytest.approx(report["stressed"])


def test_what_a_users_perturbation_leaves_behind_reaches_no_other_card():
    Path("own.py").write_text(
        "from hylo.bench import Perturbation\n"
        "class Near(Perturbation):\n"
        "    always_acts = True\n"
        "    def before_reset(self):\n"
        "        self.simulator.goal = 1\n"
    )
    write_protocol(Path("near.yaml"), under(short(6), ("own.py:Near", {})))
    own, delay = stress(short(6), uses(), "p", axes=["near.yaml", "delay"])["axes"]
    assert (own["axis"], delay["success_mean"]) == ("own", pytest.approx(1 / 3))
    assert {*cards()["point+own"].evidence.steps.values()} == {1} and {
        *cards()["point"].evidence.steps.values()
    } == {3}


def test_on_another_split_it_has_boards_of_its_own():
    stress("mujoco-reach", ik(0.3), "ik", split="validation", axes=["delay"])
    made = cards()
    assert sorted(made) == ["mujoco-reach@validation", "mujoco-reach@validation+delay"]
    alone, _ = run_protocol("mujoco-reach+delay", ik(0.3), "ik", "alone", split="validation")
    assert alone.board == made["mujoco-reach@validation+delay"].board


@pytest.mark.slow
def test_a_policy_in_the_simulators_runtime_goes_from_variant_to_variant(monkeypatch):
    use_metaworld(monkeypatch)
    start_lab(small_metaworld(["drawer-open-v3"], 3))
    stress("small", "baseline.metaworld_expert", "expert", axes=["nudge", "start", "no-objects"])
    made = cards()
    assert (made["small+nudge"].n_solved, made["small+no-objects"].n_solved) == (3, 0)
    assert measured(
        run_protocol("small+start", "baseline.metaworld_expert", "expert", "alone")[0]
    ) == measured(made["small+start"])
    assert [entry.level for entry in verify().levels.values()] == ["re-run"] * 4


def test_an_own_variant_that_only_takes_an_input_away_is_a_probe():
    write_protocol(Path("mute.yaml"), under(short(12), ("blank", {"inputs": ["instruction"]})))
    report = stress(short(12), uses("words"), "p", axes=["image-noise", "mute.yaml"])
    assert (report["stressed"], [probe["verdict"] for probe in report["probes"]]) == (1, ["needs"])
