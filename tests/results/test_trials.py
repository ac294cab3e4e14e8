"""From a table of real-robot trials to a verdict."""

import csv
import json
import random
from pathlib import Path

import pytest
from scipy import stats

from hylo.bench import Scorecard, compare, leaderboard, plan, table
from hylo.catalogue.catalogue import Catalogue
from hylo.core.errors import BadInput
from hylo.results.compare import judge
from hylo.results.importers.trials_cards import import_trials
from hylo.results.leaderboard import load_boards
from hylo.review.check.card import card_faults
from support import ROOT, hylo, made_up_card

CLEAN = """policy,task,start,success,score
new,cup,1,yes,1
old,cup,1,no,0.25
old,cup,10,yes,1
new,cup,2,no,0.5
old,cup,2,,
new,cup,10,yes,1
"""


def cards_of(text, suite="kitchen", **options):
    Path("trials.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return {card.policy: card for card, _ in import_trials("trials.csv", suite, **options)}


def content(cards):
    return {name: card.model_dump(exclude={"created_at"}) for name, card in cards.items()}


def paired(new, old):
    rows = [
        f"{policy},{start},{mark.strip('-')}"
        for policy, marks in (("new", new), ("old", old))
        for start, mark in enumerate(marks)
    ]
    return cards_of("\n".join(["policy,start,success", *rows])).values()


def test_a_sheet_gives_a_card_for_each_policy_on_one_board():
    cards = cards_of(CLEAN)
    assert list(cards["new"].episodes.items()) == [("cup#1", 1), ("cup#2", 0), ("cup#10", 1)]
    assert cards["old"].episodes == {"cup#1": 0, "cup#2": None, "cup#10": 1}
    assert cards["old"].evidence.scores == {"cup#1": 0.25, "cup#10": 1}
    assert [card_faults(Path(), card, Catalogue()) for card in cards.values()] == [[], []]
    (board,) = leaderboard()
    assert (board["protocol"], board["judged_by_person"]) == ("imported-csv-kitchen", True)
    assert "A person judged" in hylo("bench", "leaderboard").stdout
    assert [compare(*cards.values())[key] for key in ("n_pairs", "candidate_wins", "n_unscored")] == [2, 1, 1]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("policy,task,start,success", "Policy,TASK,Start,Success").replace("yes", "YES"),
        CLEAN.replace("yes", "TRUE")
        .replace("no", "0.0")
        .replace("cup,1,", "cup,1.0,")
        .replace(",2,", ",#02,"),
        CLEAN.replace("yes", "✔️").replace("no", "❌").replace("0.25", "25%"),
        CLEAN.replace(",", " , ").replace("old", "old\N{NO-BREAK SPACE}"),
        CLEAN.replace("\n", ",,\n,,,,\n\n"),
        '"Cup trials; policy, success",,,,\nRobot: left\n\n' + CLEAN,
        CLEAN.replace("new,cup,2", CLEAN.splitlines()[0] + "\nNEW,Cup.,2"),
        CLEAN.replace("\n", ',"two\nlines"\n'),
        CLEAN.replace("2,,", "2"),
    ],
)
def test_a_sheet_as_people_save_it_gives_the_same_cards(text):
    assert content(cards_of(text)) == content(cards_of(CLEAN))


def test_trials_never_pair_by_their_order():
    expected, rng = content(cards_of(CLEAN)), random.Random(0)
    header, *rows = csv.reader(CLEAN.splitlines())
    for _ in range(10):
        order, separator = rng.sample(range(5), 5), rng.choice(",;\t|")
        table = [header, *rng.sample(rows, len(rows))]
        assert (
            content(cards_of("\n".join(separator.join(f'"{r[i]}"' for i in order) for r in table)))
            == expected
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("policy,success\n", "no trial below the header"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (CLEAN.replace("cup", "café").encode("cp1252"), "CSV UTF-8"),
        (CLEAN.replace("success", "result"), "no column 'success'.*'result'.*--column success=HEADING"),
        (CLEAN.replace("score", "Success"), "two columns are called 'success'"),
        (CLEAN.replace("2,no", "2,x"), "line 5: success is 'x'.*--solved"),
        (CLEAN.replace("2,no", "2,0.5"), "line 5: success is '0.5'"),
        (CLEAN.replace("new,cup,10", "new,cup,2"), r"line 7: new has this task and start already \(.*line 5"),
        (CLEAN.replace("new,cup,2", "new,cup,"), "line 5: start is empty"),
        (CLEAN.replace("new,cup,2", ",cup,2"), "line 5: policy is empty"),
        (CLEAN.replace("0.25", "0,25"), "line 3: it has more cells"),
        (CLEAN.replace("0.25", '"1,250"'), "line 3: .*decimals or thousands"),
        (CLEAN.replace("0.25", "nan"), "line 3: score is 'nan'"),
        (CLEAN.replace("new,cup,2", 'new,"cup,2'), "line 5: not valid CSV"),
        (CLEAN.replace("old", "o\x1bld"), "line 3: policy must be visible text"),
        (CLEAN + "Total,,,1,\n", "line 8: 'Total' looks like a total"),
        (CLEAN + "Judged on Monday\n", "line 8: .*a note"),
        ("policy,success\n" + "".join(f"p{n},1\n" for n in range(201)), "limits are 200 policies"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and "\n" not in value else "sheet",
)
def test_a_doubtful_sheet_is_refused_and_writes_nothing(text, message):
    with pytest.raises(BadInput, match=rf"^trials\.csv.*{message}"):
        cards_of(text)
    assert not Path("scorecards").exists()


@pytest.mark.slow
def test_own_headings_and_outcomes_on_the_command_line():
    Path("t.CSV").write_text("Model;Pose;Result;score\na;left;In bin;?\nb;left;dropped;?\nb;right;;?\n")
    columns = [f"--column={pair}" for pair in ("policy=model", "start=Pose", "success=Result", "score=")]
    done = hylo("bench", "import", "t.CSV", "--benchmark", "bin", *columns, "--solved", "in bin")
    printed = json.loads(done.stdout)
    assert [(one["policy"], one["success_mean"], one["n_unscored"]) for one in printed] == [
        ("a", 1, 1),
        ("b", 0, 1),
    ]
    assert "Counted as unsolved: 'dropped'" in done.stderr and "a has no trial of task#right" in done.stderr


def test_a_table_of_one_policy_takes_a_name_and_a_method():
    (card,) = cards_of("success\n1\n0\n", name="act", method="act", training_seed=2).values()
    assert (card.policy, card.method.training_seed, card.metrics["success_mean"]) == ("act", 2, 0.5)
    for options in (
        {"name": "act"},
        {"method": "act"},
        {"columns": {"strat": "x"}},
        {"columns": {"task": "x"}},
    ):
        with pytest.raises(BadInput, match=r"name is for|one policy's|did you mean 'start'|no column 'x'"):
            cards_of(CLEAN, **options)


def test_unpaired_cards_are_each_rated_on_their_own_trials():
    trials = {"few": "1" * 9 + "0", "many": "1" * 12 + "0" * 18, "same": "11000"}
    cards = cards_of("policy,success\n" + "".join(f"{p},{m}\n" for p, marks in trials.items() for m in marks))
    (board,) = load_boards(".")
    assert [(row.success_mean, row.n_unscored) for row in board.rows] == [(0.9, 0), (0.4, 0), (0.4, 0)]
    assert board.ranking.ranks == [1, 2, 2]
    expected = stats.fisher_exact([[9, 1], [12, 18]], "greater").pvalue
    result = compare(cards["few"], cards["many"])
    assert (result["p_value"], board.ranking.tests.p_values[0, 1]) == pytest.approx((expected, expected))
    assert (result["n_unscored"], board.ranking.contrast(0, 1).totals) == (0, ((9, 10), (12, 30)))
    with pytest.raises(BadInput, match="add a `start` column"):
        compare(cards["few"], cards["many"], sequential=True)


def test_no_card_of_another_board_can_claim_its_own_trials():
    evidence = cards_of("policy,success\np,1\n", out="elsewhere")["p"].code["evidence"]
    made_up_card("short", "1", evidence=evidence).save("scorecards/short.json")
    made_up_card("honest", "110").save("scorecards/honest.json")
    assert [row["success_mean"] for row in leaderboard()[0]["rows"]] == [2 / 3, 1 / 3]


def test_a_growing_sheet_stays_on_its_board_until_the_test_can_stop():
    result, words = judge(*paired("1" * 7 + "11", "0" * 7 + "1"), False, True)
    assert (result["e_value"], result["can_stop"]) == (pytest.approx(16), False)
    assert result["p_two_sided"] < 0.05 and words.startswith("Keep going")
    assert "1 more that only new solves" in words and "as unsolved, new would be ahead" in words
    result, words = judge(*reversed(list(paired("1" * 9, "0" * 7 + "10"))), False, True)
    assert (result["e_value"], result["can_stop"]) == (pytest.approx(256 / 9), True)
    assert words.startswith("You can stop: new is ahead of old (8 to 0")
    assert len(list(Path("scorecards").rglob("*.json"))) == 2


def test_another_table_on_the_board_gets_a_warning(caplog):
    paired("11", "10")
    assert not caplog.text
    cards_of("policy,start,success\nthird,7,1\n")
    assert "new, old on this board came from a table with other trials" in caplog.text


def test_ten_episodes_are_too_few():
    result, words = judge(*paired("1111111110", "1111111100"), False, False)
    assert "10 episodes are too few to reliably show a difference of less than 67.4 points" in words
    assert result["detectable_difference"] == 0.674


def test_plan_takes_the_disagreement_from_a_rate_or_from_cards():
    assert plan(0.1, rate=0.5) == plan(0.1, disagree=0.5)
    assert plan(0.1, like=list(paired("1110", "11-0")))["n_pairs"] == 207
    assert plan(0.25, like=list(paired("10", "10")))["disagree"] == 0.25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gain": 5, "rate": 0.5}, "five points are 0.05"),
        ({"gain": float("nan"), "rate": 0.5}, "gain must be"),
        ({"gain": 0.1}, "just one way"),
        ({"gain": 0.1, "rate": 0.5, "disagree": 0.2}, "just one way"),
        ({"gain": 0.1, "rate": 0.95}, "rate must be from 0 to 0.9"),
        ({"gain": 0.1, "disagree": 0.05}, "disagree must be from 0.1"),
        ({"gain": 0.1, "rate": 0.5, "power": 80}, "80% is 0.8"),
        pytest.param({"gain": 1e-5, "rate": 0.5}, "more than 1,000,000", marks=pytest.mark.slow),
    ],
)
def test_a_plan_that_makes_no_sense(options, message):
    with pytest.raises(BadInput, match=message):
        plan(**options)


def test_stored_cards_of_a_table_still_open():
    paths = sorted((ROOT / "tests" / "stored" / "0.3-trials").rglob("*.json"))
    assert [card_faults(path, Scorecard.load(path), Catalogue()) for path in paths] == [[]] * 4
    text = (ROOT / "tests" / "stored" / "0.3-trials" / "trials.csv").read_text()
    again = [*cards_of(text).values(), *cards_of(text, columns={"start": ""}).values()]
    assert sorted((card.board, str(card.episodes)) for card in again) == sorted(
        (card.board, str(card.episodes)) for card in map(Scorecard.load, paths)
    )


def test_no_lead_is_established_between_other_mixes_of_tasks(caplog):
    def sheet(*groups):
        lines = (f"{who},{task},{int(i < won)}" for who, task, won, n in groups for i in range(n))
        return cards_of("\n".join(["policy,task,success", *lines]))

    # b is better on both tasks, but tried mostly the hard one.
    cards = sheet(("a", "easy", 27, 30), ("a", "hard", 0, 5), ("b", "easy", 5, 5), ("b", "hard", 6, 30))
    assert compare(*cards.values())["starts_differ"] and "same proportions" in caplog.text
    assert [row["rank_range"] for row in leaderboard()[0]["rows"]] == [[1, 2], [1, 2]]
    assert not table()["pairs"][0]["established"] and "same proportions" in table(format="latex")
    sheet(("a", "easy", 20, 20), ("a", "hard", 18, 20), ("b", "easy", 3, 10), ("b", "hard", 1, 10))
    assert table()["pairs"][0]["established"]


def test_a_second_import_names_the_cards_that_it_leaves(caplog):
    cards_of("policy,success\nours,1\nuors,0")
    assert "earlier import" not in caplog.text
    cards_of("policy,success\nours,1\nours,0")
    assert "earlier import" in caplog.text and "uors.json" in caplog.text


def test_the_json_gives_the_verdict_where_unscored_trials_turn_it():
    result = compare(*paired("1" * 3 + "-" * 12, "0" + "1" * 14))
    assert result["difference"] > 0 and result["ahead"] == "baseline"


@pytest.mark.parametrize("first", [11, 10])
def test_a_running_number_is_no_start(first):
    rows = [f"{n},fast,{int(n < 10)}" for n in range(1, 11)]
    rows += [f"{first + n},slow,{int(n < 12)}" for n in range(30)]
    text = "\n".join(["start,policy,success", *rows])
    with pytest.raises(BadInput, match=r"line 2: no other policy has this task and start.*--column start="):
        cards_of(text)
    assert not Path("scorecards").exists()
    cards_of(text, columns={"start": ""})
    assert [(row["policy"], row["success_mean"]) for row in leaderboard()[0]["rows"]] == [
        ("fast", 0.9),
        ("slow", 0.4),
    ]


def test_a_name_fills_a_policy_column_that_is_empty_throughout():
    text = "run,policy,success\n1,,yes\n2, ,no\n3,,yes\n"
    assert list(cards_of(text, name="mine")["mine"].episodes.values()) == [1, 0, 1]
    with pytest.raises(BadInput, match=r"policy is empty.*--name"):
        cards_of(text)
    with pytest.raises(BadInput, match="names its policies"):
        cards_of(text + "4,theirs,no\n", name="mine")


def test_a_simulators_sheet_is_no_real_robots():
    Path("trials.csv").write_text(CLEAN)
    for folder, flags in (("real", ()), ("sim", ["--simulated"])):
        hylo("bench", "import", "trials.csv", "--benchmark", "kitchen", "--out", folder, *flags)
    real, simulated = (leaderboard(folder)[0] for folder in ("real", "sim"))
    assert (real["judged_by_person"], simulated["judged_by_person"]) == (True, False)
    assert [row["success_mean"] for row in real["rows"]] == [row["success_mean"] for row in simulated["rows"]]


def test_a_column_of_training_seeds_gives_a_card_for_each_and_one_row():
    rows = [
        f"{name},{seed},{n},{int(n < solved + seed)}"
        for name, solved in (("a", 6), ("b", 2))
        for seed in range(3)
        for n in range(10)
    ]
    Path("trials.csv").write_text("\n".join(["policy,Training seed,start,success", *rows]))
    import_trials(["trials.csv"], "sim", simulated=True)
    found = [(row["method"], row["n_seeds"], row["mean"]) for row in table()["rows"]]
    assert found == [("a", 3, pytest.approx(0.7)), ("b", 3, pytest.approx(0.3))]
    Path("trials.csv").write_text("\n".join(["policy,seed,episode,success", *rows]))
    with pytest.raises(BadInput, match="could number training runs or starts"):
        import_trials(["trials.csv"], "sim")
