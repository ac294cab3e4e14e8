"""A LeRobot checkpoint on 50 PushT episodes: `hylo bench run` against `lerobot-eval`, as whole commands.

It takes the runtimes that .ci/install/lerobot.sh and pusht.sh build, and the tests' small ACT, which plays 8
actions of each chunk. lerobot-eval gets one batch of 50 and the smallest videos; it always films 10 episodes.
With `--all` its other settings are tried too, and its best time counts.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml
from timing import report

from hylo.bench import Scorecard, load_protocol

EPISODES = 50
ROOT = Path(__file__).parents[1]
RUNTIMES = Path(os.environ.get("HYLO_TEST_RUNTIMES", Path.home() / ".cache" / "hylo-bench" / "test-runtimes"))
SETTINGS = [(50, "false"), (10, "false"), (10, "true")]  # the size of a batch, and a process for each episode


def timed(label, *command):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started, before = time.perf_counter(), used()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    seconds = time.perf_counter() - started
    print(f"{label:44} {seconds:6.1f} s ({used() - before:.1f} s of CPU)", flush=True)
    return seconds


def main():
    runtimes = {}
    for name in ("lerobot", "pusht"):
        runtimes |= yaml.safe_load((RUNTIMES / name / "profile.yaml").read_text())["runtimes"]
    Path("profile.yaml").write_text(yaml.safe_dump({"runtimes": runtimes}))
    os.environ.update(HYLO_PROFILE=str(Path("profile.yaml").absolute()), HF_HUB_OFFLINE="1")
    python = Path(runtimes["lerobot"]["python"])
    timed("making the checkpoint", python, ROOT / "tests" / "support" / "lerobot_checkpoints.py", "act")

    theirs = []
    for size, apart in SETTINGS if "--all" in sys.argv else SETTINGS[:1]:
        flags = (
            f"--policy.path=act --policy.device=cpu --env.type=pusht --eval.n_episodes={EPISODES} "
            f"--eval.batch_size={size} --eval.use_async_envs={apart} --output_dir=eval-{len(theirs)} "
            "--env.visualization_width=96 --env.visualization_height=96"
        )
        label = f"lerobot-eval, batches of {size}, async {apart}"
        theirs.append(timed(label, python.with_name("lerobot-eval"), *flags.split()))

    protocol = load_protocol("pusht").model_dump() | {"name": "fifty"}
    protocol["benchmark"]["params"]["heldout"] = EPISODES
    Path("fifty.yaml").write_text(yaml.safe_dump(protocol))
    spec = json.dumps({"type": "lerobot", "params": {"path": "act", "device": "cpu"}})
    hylo = Path(sys.executable).with_name("hylo")
    ours = timed("hylo bench run", hylo, "bench", "run", "fifty.yaml", "--policy", spec, "--name", "act")

    scores = Scorecard.load("scorecards/fifty/act.json").evidence.scores.values()
    rewards = json.loads(Path("eval-0/eval_info.json").read_text())["per_task"][0]["metrics"]["max_rewards"]
    differing = sum(abs(score - reward) > 1e-6 for score, reward in zip(scores, rewards, strict=True))
    report(
        ("hylo bench run / lerobot-eval", ours / min(theirs), "<=", 0.8),
        ("episodes whose highest reward differs", differing, "<=", 0),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
