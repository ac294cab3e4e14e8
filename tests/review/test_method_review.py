"""Checking and submitting the cards of a method."""

from pathlib import Path

import pytest

from hylo.bench import BadInput, check, run_protocol, submit
from support import git, hylo, ik, small_reach
from support.labs import commit, edit, errors, put, scored, start_lab, warnings
from support.methods import write_record


def seed(n, protocol="small", method="ik", name=None, kp=None):
    policy = ik(kp or 0.3 + n / 10)
    return scored(policy, name or f"{method}-{n}", protocol, replay=False, method=method, training_seed=n)


def committed():
    return git("show", "--name-only", "--format=", cwd=".").split()


def test_one_seed_twice_is_refused_and_the_new_card_is_blamed():
    start_lab()
    seed(0, name="z"), commit()
    twice = seed(0, name="a")
    for result in (check(base="HEAD"), check(twice)):
        (fault,) = errors(result)
        assert (
            "a.json: code.method: z.json is of the method ik on this board, with the training seed 0" in fault
        )
    edit(twice, put("code", "method", "training_seed", 1))
    assert check().passed and "played the very same actions" in warnings(check())[0]
    edit(twice, put("code", "method", "id", "IK"))
    assert "code.method.id: there is a method ik" in errors(check(twice))[0]
    for bad in ({"id": "../x"}, {"id": "ik", "training_seed": "1"}, "ik"):
        assert "code.method" in errors(check(edit(twice, put("code", "method", bad))))[0]


@pytest.mark.slow
def test_the_reviewer_hears_of_a_card_that_joins_and_a_record_that_changes():
    start_lab(small_reach(), small_reach(name="other"))
    seed(0), seed(1), write_record("ik", "title: IK")
    assert check(base="HEAD").faults == []
    commit()
    (joins,) = warnings(check(seed(0, "other"), base="HEAD"))
    assert "joins the method ik, which was already there (scorecards/small/ik-0.json" in joins
    seed(2), write_record("ik", "title: Mine"), write_record("copy", "title: mine")
    text = "\n".join(warnings(check(base="HEAD", summary="summary.md")))
    assert "changes the record of the method ik" in text and "copy.yaml: warning: title" in text
    assert "besides cards" not in text
    summary = Path("summary.md").read_text()
    assert "one of 3 training seeds of ik" in summary and "not separated: 6 episodes are too few" in summary


@pytest.mark.slow
def test_a_method_is_submitted_in_one_go(caplog):
    start_lab(small_reach(), small_reach(name="other"))
    seed(0), seed(0, "other"), seed(0, method="unrelated"), write_record("ik", "paper: nowhere")
    before = git("status", "--porcelain", "-uall", cwd=".")
    assert submit(method="ik").branch is None and git("status", "--porcelain", "-uall", cwd=".") == before
    write_record("ik", "title: IK")
    assert submit(method="ik").branch == "submit/ik"
    files = [
        f"scorecards/{board}/ik-0{end}" for board in ("other", "small") for end in (".json", ".replay.npz")
    ]
    assert committed() == ["methods/ik.yaml", *files]
    with pytest.raises(BadInput, match="committed already"):
        submit(method="ik")
    with pytest.raises(BadInput, match="did you mean 'ik'"):
        submit(method="ikk")
    seed(1)
    submit(seed(2), replay=False)
    assert committed() == ["scorecards/small/ik-2.json"] and "leaves out other cards of ik" in caplog.text


@pytest.mark.slow
def test_cards_from_elsewhere_bring_their_record(tmp_path_factory):
    start_lab()
    out = tmp_path_factory.mktemp("cluster")
    cards = [
        run_protocol("small", ik(0.3 + n), f"s{n}", out, method="ik", training_seed=n)[1] for n in (0, 1)
    ]
    (out / "methods").mkdir()
    (out / "methods/ik.yaml").write_text("title: IK")
    assert "submit/ik" in hylo("bench", "submit", *cards).stdout
    assert len(committed()) == 5 and git("log", "-1", "--format=%s", cwd=".") == "Add 2 cards of ik"
    hylo("bench", "submit", write_record("ik", "title: Better"))
    assert committed() == ["methods/ik.yaml"]


def test_a_new_seed_cannot_push_out_a_card_that_has_none():
    start_lab()
    run_protocol("small", ik(0.3), "ik")
    commit()
    run_protocol("small", ik(0.001), "stranger", method="ik", training_seed=1)
    result = check(base="main")
    assert not result.passed and "Tables would leave out ik.json" in errors(result)[0]
