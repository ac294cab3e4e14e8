import os
import sys
from pathlib import Path

import pytest
import yaml

from hylo.bench import remove_runtime, set_runtime
from hylo.core.errors import BadInput
from hylo.runtimes.profile import find_runtime, profile_path, read_profile
from support import hylo


def test_commands_edit_the_profile_and_keep_unknown_keys():
    profile_path().write_text(
        "cluster: {queue: gpu}\nruntimes:\n  sim: {python: old, env: {OLD: x}, note: mine}\n"
    )
    Path("venv/bin").mkdir(parents=True)
    Path("venv/bin/python").symlink_to(sys.executable)
    variables = ["--env", "FLAGS=a=b", "--env", "GPU=0", "--env", "HF_TOKEN=hunter2"]
    hylo("profile", "set-runtime", "sim", "--python", "venv/bin/python", *variables)

    python = str(Path("venv/bin/python").absolute())
    sim = {"python": python, "env": {"FLAGS": "a=b", "GPU": "0", "HF_TOKEN": "hunter2"}, "note": "mine"}
    stored = {"schema_version": "hylo.profile/v0.1", "cluster": {"queue": "gpu"}, "runtimes": {"sim": sim}}
    assert yaml.safe_load(profile_path().read_text()) == stored
    sim["env"]["HF_TOKEN"] = "<redacted>"
    assert yaml.safe_load(hylo("profile", "show").stdout) == stored

    with pytest.raises(BadInput, match="did you mean 'sim'"):
        remove_runtime("simm")
    hylo("profile", "remove-runtime", "sim")
    assert read_profile() == stored | {"runtimes": {}}


def test_a_new_profile_is_private_and_in_the_home_folder(monkeypatch, tmp_path):
    monkeypatch.delenv("HYLO_PROFILE")
    monkeypatch.setenv("HOME", str(tmp_path))
    path = set_runtime("a", sys.executable)
    assert path == tmp_path / ".config/hylo/profile.yaml"
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_linked_profile_stays_a_link():
    Path("dotfile.yaml").touch()
    profile_path().symlink_to(Path("dotfile.yaml").absolute())
    set_runtime("a", sys.executable)
    assert profile_path().is_symlink() and sys.executable in Path("dotfile.yaml").read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_profile_as_people_save_it(encoding):
    text = f"# mine\r\nruntimes:\r\n 3.10:\r\n     env: {{GPU: 0, A: x}}\r\n     python: {sys.executable}"
    profile_path().write_bytes(text.encode(encoding))
    assert find_runtime("3.10", None, {"A": "y"}) == ("3.10", sys.executable, {"GPU": "0", "A": "y"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("runtimes: [a]", "runtimes"),
        ("- a", "expected keys with values"),
        ("runtimes: {a: {python: p", "not valid YAML"),
        ("schema_version: hylo.profile/v9", "schema_version"),
        ("runtimes: {a: {env: {VERSION: 1.10}}}", "VERSION: put the value in quotes"),
        ("runtimes: {a: {env: {GPU: }}}", "GPU has no value"),
        ("runtimes: {a: {env: [KEY=hunter2]}}", "NAME: VALUE"),
    ],
)
def test_a_broken_profile_is_named_and_left_alone(text, cause):
    profile_path().write_text(text)
    for edit in (lambda: set_runtime("b", sys.executable), lambda: remove_runtime("a")):
        with pytest.raises(BadInput, match=cause) as refusal:
            edit()
        assert str(profile_path()) in str(refusal.value) and "hunter2" not in str(refusal.value)
    assert profile_path().read_text() == text


def test_doubtful_interpreters(caplog):
    with pytest.raises(BadInput, match="this is a folder"):
        set_runtime("a", os.curdir)
    set_runtime("a", "/only/on/the/cluster/python")
    assert "not an executable file on this machine" in caplog.text
    with pytest.raises(BadInput, match=r"runtimes\.a\.python is not an executable file"):
        find_runtime("a", None, {})
    assert find_runtime("a", sys.executable, {}).python == sys.executable
