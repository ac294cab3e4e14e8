"""The package works outside the checkout, from a wheel and from a git URL."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from support import ROOT, git

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the files that a release is made from."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("runner", "site", "protocols", "templates", "docs"):
        shutil.copytree(
            ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info")
        )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    for words in (["init"], ["add", "."], ["commit", "-m", "Release"]):
        git(*words, cwd=folder)
    return folder


def call(*words):
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_run_and_site_work_when_installed(route, source, tmp_path):
    requirement = f"git+{source.as_uri()}"
    if route == "wheel":
        call(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", source)
        (requirement,) = Path("dist").glob("*.whl")
    venv.create("venv")
    python, hylo = (str(tmp_path / "venv" / "bin" / name) for name in ("python", "hylo"))
    # The dependencies are borrowed. A plain path skips their .pth files, and so the editable install.
    (packages,) = Path("venv").glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    call(python, "-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "-I", requirement)

    assert str(packages) in call(python, "-c", "import hylo.core, hylo.site; print(hylo.core.__file__)")
    for policy, more in (("policy.bc", ["--set", "env.remote={}"]), ("baseline.planar_ik", [])):
        printed = call(hylo, "bench", "run", "mujoco-reach", "--policy", policy, "--name", policy, *more)
        assert json.loads(printed)["success_mean"] > 0.5
    call(hylo, "bench", "site")
    assert "baseline.planar_ik" in Path("_site/index.html").read_text()
    call(hylo, "bench", "init", "lab", "--source", "hylo-bench")
    assert list(Path("lab/.github/workflows").glob("*.yml"))
