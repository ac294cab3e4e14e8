"""A stranger's model in a process under bubblewrap, where it can read only Python, our code and itself."""

import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from hylo.core.environment import Floats
from hylo.core.errors import BadInput, PolicyFault
from hylo.core.policy import Batch, Episode
from hylo.runtimes.client import HostedPolicy, RuntimeClient
from hylo.runtimes.process import Process
from hylo.runtimes.profile import Runtime

MEMORY_GIB = 4  # of address space
LOAD_SECONDS, CALL_SECONDS = 120.0, 30.0
MAX_HANGS = 3  # after which a model is not asked again

_LIBRARIES = ("/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc/ld.so.cache")
_PROCESSOR = ("/proc/cpuinfo", "/sys/devices/system/cpu")  # from which libraries choose their kernels
_MODEL = "/model/model.onnx"


def confined(command: Sequence[str], model: Path | None = None) -> list[str]:
    """`command` with no network, none of our variables, nothing to write to, and limited memory."""
    limits = [f"--as={MEMORY_GIB * 2**30}", "--fsize=0", "--core=0"]
    words = [shutil.which("prlimit") or "prlimit", *limits, shutil.which("bwrap") or "bwrap"]
    words += ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--clearenv"]
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MALLOC_ARENA_MAX"):  # each reserves memory
        words += ["--setenv", variable, "1"]
    for path in (*_LIBRARIES, *_PROCESSOR, *_python_files(), str(Path(__file__).parents[1])):
        words += ["--ro-bind-try", path, path]
    if model:
        words += ["--ro-bind", str(model.absolute()), _MODEL]
    return [*words, "--dev-bind", "/dev/null", "/dev/null", "--remount-ro", "/", "--chdir", "/", *command]


def _python_files() -> list[str]:
    """Not the whole prefix, which may be /usr or a project's own folder."""
    prefixes = dict.fromkeys([sys.base_prefix, sys.prefix])
    parts = [str(Path(prefix, part)) for prefix in prefixes for part in ("bin", "lib", "lib64", "pyvenv.cfg")]
    link, links = Path(sys.executable), []
    while link.is_symlink():  # a venv's interpreter may lead through other folders
        links.append(str((link := link.parent / link.readlink()).parent))
    return list(dict.fromkeys([*parts, *links]))


@cache
def why_no_sandbox() -> str | None:
    """None if this machine can confine a model."""
    if shutil.which("bwrap") is None:
        return "bubblewrap is not installed"
    try:
        probe = confined(
            [sys.executable, "-c", "import importlib.util as u; exit(not u.find_spec('onnxruntime'))"]
        )
        done = subprocess.run(
            probe, env={}, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start ({error!s:.200})"
    if done.returncode and done.stderr.strip():
        return f"bubblewrap does not start ({done.stderr.strip().splitlines()[-1]:.200})"
    return "the extra `onnx` is not installed" if done.returncode else None


class _ConfinedClient(RuntimeClient):
    load_seconds = LOAD_SECONDS

    def __init__(self, kind: str, model: Path, params: Mapping[str, Any]) -> None:
        self._model, runtime = model, Runtime(None, sys.executable, {})
        super().__init__("policy", kind, {**params, "path": _MODEL}, runtime, CALL_SECONDS)

    def start_process(self, command: Sequence[str]) -> Process:
        # What it prints is a stranger's text, so it never reaches a terminal or a workflow's log.
        return Process(confined(command, self._model), {}, quiet=True)


class SandboxedPolicy(HostedPolicy):
    """The built-in policy `kind`, whose param `path` is `model`. All that it answers is untrusted."""

    def __init__(self, kind: str, model: Path, params: Mapping[str, Any] = {}) -> None:
        if why := why_no_sandbox():
            raise BadInput(f"there is no sandbox for the model here: {why}")
        if not model.is_file():
            raise BadInput(f"{model}: no such file")
        client = _ConfinedClient(kind, model, params)
        super().__init__(client, client.declared)
        self.privileged, self.artifacts = False, dict.fromkeys([model.name], *self.artifacts.values())
        self.opaque, self.server, self._hangs = False, {}, 0

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        if self._hangs >= MAX_HANGS:
            raise PolicyFault(f"the model gave no answer within {CALL_SECONDS:g} s {MAX_HANGS} times")
        super().reset_batch(episodes)

    def act_batch(self, obs: Batch) -> Floats:
        began = time.monotonic()
        try:
            return super().act_batch(obs)
        finally:
            self._hangs += time.monotonic() - began >= CALL_SECONDS
