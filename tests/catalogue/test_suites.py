"""Suites and method records, as files."""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml

from hylo.bench import BadInput, check, json_schema, load_protocol, lock_protocols, show_protocol, table
from hylo.catalogue.methods import read_method
from hylo.catalogue.suites import suite_meant
from support import ROOT, small_reach, write_protocol
from support.labs import commit, errors, start_lab
from support.methods import put_card, write_record, write_suite


def boards(name):
    return [
        (one["name"], one["version"], one["digest"]) for one in yaml.safe_load(show_protocol(name))["boards"]
    ]


def test_libero_is_built_in():
    names = ["libero-spatial", "libero-object", "libero-goal", "libero-10"]
    assert boards("libero") == [load_protocol(name).board for name in names]
    Path("copy.yaml").write_text(show_protocol("libero"))
    assert boards("copy.yaml") == boards("libero")
    for text in (show_protocol("libero"), "{name: s, version: 1, boards: [a]}"):
        jsonschema.validate(yaml.safe_load(text), json_schema("suite"))
    with pytest.raises(BadInput, match="libero is a suite"):
        load_protocol("libero")


def test_a_suite_is_locked_like_a_protocol(caplog):
    start_lab()
    assert "suites" not in json.loads(Path("protocols/protocols.lock").read_text())
    path = write_suite("mine", "[small, mujoco-table]")
    assert "mine.yaml: version: 1 is not locked yet" in errors(check())[0]
    assert lock_protocols()[0].startswith("locked the suite mine, version 1") and check().passed
    commit()

    write_suite("mine", "[small]")
    assert "boards changed under version 1" in errors(check())[0]
    with pytest.raises(BadInput, match="boards changed under version 1"):
        lock_protocols()
    Path("protocols/protocols.lock").unlink()
    lock_protocols()
    assert check().passed and "no longer has its boards" in errors(check(base="HEAD"))[0]

    write_protocol(Path("protocols/small.yaml"), small_reach(4, version="2"))
    lock_protocols()
    assert boards("mine") == [small_reach().board] and "keeps version 1 of small" in caplog.text
    write_suite("mine", "[small]", version=2)
    assert [line.split()[0] for line in lock_protocols()] == ["retired", "locked"] and boards("mine")[0][
        1
    ] == "2"
    path.unlink()
    assert "mine, version 2, has no file" in errors(check())[0]


def test_a_board_without_a_protocol_is_pinned_by_its_cards():
    put_card("m", "10", board="elsewhere"), write_suite("mine", "[elsewere]")
    with pytest.raises(BadInput, match=r"mine\.yaml: boards: unknown board 'elsewere'"):
        lock_protocols()
    write_suite("mine", "[elsewhere]")
    other = put_card("n", "10", board="elsewhere", protocol_digest="abc")
    with pytest.raises(BadInput, match=r"elsewhere could be .*0123456789abcdef.*abc"):
        lock_protocols()
    other.unlink()
    lock_protocols()
    assert boards("mine") == [("elsewhere", "1", "0123456789abcdef")]


def test_a_labs_own_name_wins():
    write_protocol(Path("protocols/libero.yaml"), small_reach(name="libero"))
    assert suite_meant("libero") is None and load_protocol("libero").benchmark.type == "mujoco/reach-v0"
    write_suite("libero", "[mujoco-reach]"), write_suite("mujoco-table", "[mujoco-reach]")
    assert boards("libero") == boards("mujoco-table") == [load_protocol("mujoco-reach").board]
    write_suite("libero", "[]")
    with pytest.raises(BadInput, match=r"libero\.yaml: boards"):
        show_protocol("libero")


def test_a_record_as_people_write_it():
    text = "\ufefftitle: 1.10\r\nauthors: A and B\r\nparameters: 7e9\r\npaper: https://example.org/a?b=c\r\ncode:\r\n"
    record = read_method(write_record("m", text))
    assert (record.title, record.authors, record.parameters, record.code) == (
        "1.10",
        ["A and B"],
        7 * 10**9,
        None,
    )
    for path in ROOT.glob("methods/*.yaml"):
        jsonschema.validate(yaml.safe_load(path.read_text()), json_schema("method"))


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("paper: javascript:alert(1)", "paper: it must be a web address"),
        ("weights: https://me:secret@example.org/", "weights: it must be a web address"),
        ("titel: x", "did you mean 'title'"),
        ('title: "a\\u202eb"', "title: it must be visible text"),
        ("parameters: -1", "parameters: should be a whole number"),
        ("", "found nothing"),
    ],
)
def test_check_refuses_a_bad_record(text, fault):
    Path("scorecards").mkdir()
    (found,) = errors(check(write_record("m", text)))
    assert found.startswith("methods/m.yaml: ") and fault in found


def test_a_stored_suite_record_and_table_open():
    shutil.copytree(ROOT / "tests/stored/0.3-methods", ".", dirs_exist_ok=True)
    assert check().passed and lock_protocols() == []
    found, stored = table(suite="stored-suite"), json.loads(Path("table.json").read_text())
    assert found["rows"][0].items() >= stored["rows"][0].items() and found["rows"][0]["title"] == "Stored π"
