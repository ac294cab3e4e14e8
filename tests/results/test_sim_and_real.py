"""Simulated boards and real trials in one table."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from hylo.bench import build_site, import_trials, table
from hylo.stats.agreement import mmrv
from support.latex import assert_fits
from support.methods import put_card, write_suite
from support.sites import Page, broken_links

SIMULATED = {"a": 90, "b": 70, "c": 50, "d": 20}
REAL = {"a": 12, "b": 19, "c": 8, "d": 2, "only-real": 5}


def lab(methods=tuple(REAL)):
    rng = np.random.default_rng(0)
    for name, count in SIMULATED.items():
        for seed in range(3):
            put_card(name, rng.permutation(100).reshape(1, 100) < count + seed - 1, seed, "sim")
    lines = (f"{name},{start},{int(start < REAL[name])}" for name in methods for start in range(20))
    Path("trials.csv").write_text("\n".join(["policy,start,success", *lines]))
    import_trials("trials.csv", "kitchen")
    write_suite("both", "[{name: imported-csv-kitchen, title: Kitchen}, sim]")


@pytest.mark.parametrize("suite", ["both", None])
def test_each_side_is_the_table_that_it_would_be_alone(suite):
    lab()
    found, simulated, real = (
        table(suite=suite),
        table("scorecards/sim"),
        table("scorecards/imported-csv-kitchen"),
    )
    assert found["pairs"] == simulated["pairs"] and all(pair["p_two_sided"] for pair in found["pairs"])
    assert (found["real"]["rows"], found["real"]["pairs"]) == (real["rows"], real["pairs"])
    assert [(row["method"], row["mean"], row["rank"], row["imported"]) for row in found["rows"]] == [
        *((name, count / 100, rank, False) for rank, (name, count) in enumerate(SIMULATED.items(), 1)),
        ("only-real", None, None, True),
    ]
    assert found["rows"][0]["cells"]["imported-csv-kitchen"]["mean"] == 0.6
    assert [column["in_mean"] for column in found["columns"]] == [True, False]


def test_agreement_and_how_unsure_it_is():
    lab()
    found = table()["agreement"]
    expected = stats.pearsonr([90, 70, 50, 20], [12, 19, 8, 2])
    assert [found["pearson_r"], *found["pearson_r_ci95"]] == pytest.approx(
        [expected.statistic, *expected.confidence_interval()], abs=1e-3
    )
    assert found["methods"] == list(SIMULATED) and found["mmrv"] == pytest.approx((0.35 + 0.35) / 4)
    assert found["mmrv_range"][0] < found["mmrv"] < found["mmrv_range"][1]
    assert "(MMRV) is 17.5 points" in table(format="markdown")
    assert mmrv(np.array([1.0, 1.0, 1.0]), np.array([0.9, 0.5, 0.3])) == pytest.approx((0.6 + 0.2) / 3)


@pytest.mark.parametrize(("methods", "text"), [("ab", "takes 3 methods"), ("abc", "too few to bound it")])
def test_few_methods_tell_little_of_agreement(methods, text):
    lab(methods)
    found = table()
    assert text in found["notes"][-1] and bool(found["agreement"]) == (len(methods) == 3)


def test_each_side_has_its_own_bold_and_rank():
    lab()
    lines = [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in table(format="markdown").splitlines()
    ]
    head, _, a, b, *_ = filter(None, lines)
    assert head == ["Rank", "Method", "Seeds", "Simulation", "Real robot", "Real rank"]
    assert a[1] == "**a**" and a[3].startswith("**90.0") and not b[3].startswith("**")
    assert b[4].startswith("**95.0") and b[5].startswith("1")
    first = next(csv.DictReader(io.StringIO(table(format="csv"))))
    assert (first["mean"], first["real_mean"], first["real_rank"]) == ("0.9", "0.6", "2")


def test_a_leader_that_no_test_chose_is_not_bold():
    put_card("once", "1" * 9 + "0", 0), put_card("thrice", "10" * 5, 0), put_card("thrice", "1" + "0" * 9, 1)
    put_card("once", "1" * 10, 0, "b"), put_card("thrice", "10" * 5, 0, "b")
    assert "**once" not in table(format="markdown") and table()["rows"][0]["tied_with_best"] is None


@pytest.mark.slow
def test_the_figure_latex_and_the_suites_page():
    lab()
    for seed in range(3):
        put_card("a", "10", seed, "two"), put_card("b", "10", 0, "two")
    write_suite("uneven", "[sim, two]")
    assert assert_fits(table(suite="both", format="latex", plot="both.svg")) == 1
    assert all(text in Path("both.svg").read_text() for text in ("Simulation", "Real robot", "only-real"))
    site = build_site().parent
    text = Page(site / "suites/both/index.html").text
    assert "Who leads in simulation a 90.0%" in text and "Who leads on the real robot b 95.0%" in text
    assert "(MMRV) is 17.5 points" in text and "no test" not in text and broken_links(site) == []
    assert text.index("Results in simulation") < text.index("Judged by a person.")
    uneven = Page(site / "suites/uneven/index.html").text
    assert "Not tested" in uneven and "seeds on some boards and only one on others" in uneven
    assert "only one of the two" not in uneven
