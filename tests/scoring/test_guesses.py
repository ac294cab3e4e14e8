"""Where two readings give different numbers, a new run waits until the user has said which they mean."""

from pathlib import Path

import numpy as np
import pytest

from hylo.bench import BadInput, evaluate, run_protocol, select, stress
from support.carts import carts, driver
from support.models import node, save, tensor


def test_a_return_needs_to_be_told_when_success_counts():
    policies = [driver("Driver"), driver("Constant", action=0)]
    for command in (
        lambda p: run_protocol(p, policies[0], "p"),
        lambda p: select(p, policies),
        lambda p: evaluate(p, policies[0]),
    ):
        with pytest.raises(BadInput, match=r"needs env\.params\.success_at"):
            command(carts(env={"score": "return"}))
    card, _ = run_protocol(carts(env={"score": "return", "success_at": "end"}), policies[0], "p")
    assert (card.n_solved, card.metrics["score_mean"]) == (12, 30)


def test_seeds_that_meet_one_level_are_refused_before_anything_plays():
    with pytest.raises(BadInput, match=r"very unequally \(8, 0, 0 times\)"):
        stress(carts(episodes=[42 * n for n in range(1, 9)]), driver("Driver"), "p", axes=["delay"])
    assert not list(Path().glob("scorecards/*/*"))


def test_a_value_is_not_taken_for_the_action():
    nodes = [node("MatMul", ["obs", "two"], ["dist"]), node("Neg", ["obs"], ["value"])]
    outputs = [tensor("dist", "N", 2), tensor("value", "N", 1)]
    model = save("m.onnx", nodes, [tensor("obs", "N", 1)], outputs, two=np.float32([[1, 0]]))
    with pytest.raises(BadInput, match="may be a value"):
        run_protocol(carts(), model, "p")
    assert run_protocol(carts(), {"type": "onnx", "params": {"path": model, "output": "value"}}, "p")[
        0
    ].n_solved
