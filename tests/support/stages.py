"""A lab whose own simulator has a stage."""

import os
import shutil
import sys
from pathlib import Path

from hylo.bench import Protocol, set_runtime
from support import SUPPORT
from support.labs import start_lab


def start_tumbling(remote=False):
    shutil.copy(SUPPORT / "stage_doubles.py", "tumble.py")
    env = {"type": "tumble.py:Tumble"}
    if remote:
        os.environ["HYLO_PROFILE"] = str(Path("profile.yaml").absolute())
        set_runtime("tumbling", python=sys.executable)
        env["remote"] = {"runtime": "tumbling"}
    benchmark = {"type": "tumble.py:Tasks", "split": "heldout"}
    start_lab(Protocol(name="tumble", version="1", benchmark=benchmark, env=env))


def steady(action):
    return {"type": "tumble.py:Steady", "params": {"action": action}}
