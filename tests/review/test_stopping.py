"""A command that is stopped leaves no process behind, and the repository as it was."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from hylo.core.files import write_atomic
from support import git, ik
from support.labs import scored, start_lab
from support.running import all_gone, start, wait_until

# It starts a process of its own, as pip and git's hooks do.
WAITING = "#!/bin/sh\nsh -c 'touch {mark}; exec sleep 60'\nexit\n"


def waiting(file):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_text(WAITING.format(mark=(mark := Path(file).absolute().with_suffix(".began"))))
    Path(file).chmod(0o755)
    return mark


def stopped(words, mark, number, *, group=False, **options):
    """Signal the command once its child is at work, and return its exit status."""
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # `pytest &` ignores it
    with start(["bench", *map(str, words)], **options) as command:
        try:
            wait_until(mark.exists)
            children = psutil.Process(command.pid).children(recursive=True)
            (os.killpg if group else os.kill)(command.pid, number)
            assert "Traceback" not in command.communicate(timeout=30)[1]
        finally:
            command.kill()
    wait_until(lambda: all_gone(children), 10)
    return command.returncode


@pytest.mark.slow
@pytest.mark.parametrize(
    ("hook", "number", "group"),
    [
        ("pre-commit", signal.SIGINT, True),
        ("post-commit", signal.SIGINT, False),
        ("post-checkout", signal.SIGTERM, False),
    ],
)
def test_submit_undoes_whatever_git_had_done(hook, number, group):
    start_lab()
    card = scored(ik(0.3), "ik", replay=False)

    def state():
        return git("status", "--porcelain", "--branch", "-uall", cwd="."), git("show-ref", cwd=".")

    before = state()
    assert stopped(["submit", card], waiting(f".git/hooks/{hook}"), number, group=group) == 128 + number
    assert state() == before and not list(Path(".git").glob("*.lock"))


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_setup_takes_its_installer_with_it(number):
    mark = waiting("lib/installer")
    Path("lib/uv.py").write_text("def find_uv_bin():\n    return 'lib/installer'")
    status = stopped(
        ["setup", "pusht", "--out", "runtime"], mark, number, env=os.environ | {"PYTHONPATH": "lib"}
    )
    assert status == (143 if number == signal.SIGTERM else -number)


@pytest.mark.slow
def test_site_takes_mkdocs_with_it():
    mark = waiting("lib/mkdocs/wait")
    Path("lib/mkdocs/__init__.py").touch()
    Path("lib/mkdocs/__main__.py").write_text(f"import os\nos.system({str(mark.with_suffix(''))!r})")
    Path("tmp").mkdir()
    env = os.environ | {"PYTHONPATH": str(Path("lib").absolute()), "TMPDIR": str(Path("tmp").absolute())}
    assert stopped(["site"], mark, signal.SIGTERM, env=env) == 143
    assert not list(Path("tmp").iterdir()) and not Path("_site/.hylo-build").exists()


def test_a_file_that_cannot_be_written_is_named_itself():
    Path("card.json").mkdir()
    with pytest.raises(IsADirectoryError, match=r"directory: 'card\.json'$"):
        write_atomic(Path("card.json"), "{}")
    assert list(Path().iterdir()) == [Path("card.json")]


@pytest.mark.slow
def test_sigterm_while_a_model_is_written_leaves_no_file():
    script = (
        "import os; os.replace = lambda *_: os.kill(os.getpid(), 15); from hylo.cli.app import main; main()"
    )
    done = subprocess.run([sys.executable, "-c", script, "bench", "export", "policy.bc", "--out", "bc.onnx"])
    assert done.returncode == 143 and not list(Path().iterdir())
