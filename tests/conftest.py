import os
import signal

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

os.environ.update(
    GIT_AUTHOR_NAME="tests",
    GIT_AUTHOR_EMAIL="tests@localhost",
    GIT_COMMITTER_NAME="tests",
    GIT_COMMITTER_EMAIL="tests@localhost",
    GIT_CONFIG_GLOBAL=os.devnull,
    OMP_NUM_THREADS="1",
    RAY_AUTH_MODE="disabled",  # one process cannot start a cluster with a token after one without
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # keeps Ray on loopback
    RAY_USAGE_STATS_ENABLED="0",
    RAY_USAGE_STATS_REPORT_URL="nowhere",  # else a head node still reports that reporting is off
)
# A shell's background job ignores Ctrl-C, and so would every command that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
for name in ("GITHUB_ACTIONS", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
    os.environ.pop(name, None)


@pytest.fixture(autouse=True)
def _own_folder_and_profile(tmp_path, tmp_path_factory, monkeypatch):
    """Every test starts in an empty folder, and never sees the machine's profile."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HYLO_PROFILE", str(tmp_path_factory.mktemp("profile") / "profile.yaml"))
