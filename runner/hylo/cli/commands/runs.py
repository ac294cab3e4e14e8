import gc
import re
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hylo.cli import running
from hylo.cli.output import (
    card_summary,
    explain_episodes,
    explain_unscored,
    print_json,
    progress_bar,
    say,
    stdout_kept_clean,
)
from hylo.core.errors import BadInput, RunStopped

if TYPE_CHECKING:
    from hylo.core.scorecard import Scorecard


def run(
    protocol: Annotated[
        str, typer.Argument(help="A protocol or a suite from `hylo bench list`, or a YAML file.")
    ],
    policy: running.Policy,
    name: running.Name,
    out: running.Out = None,
    split: running.Split = None,
    episodes: running.Episodes = None,
    tasks: running.Tasks = None,
    workers: running.Workers = None,
    settings: running.Settings = None,
    notes: running.Notes = None,
    method: running.Method = None,
    training_seed: running.TrainingSeed = None,
    video: running.Video = False,
    video_failures: running.VideoFailures = False,
    video_episodes: running.VideoEpisodes = None,
    resume: Annotated[
        bool, running.long_runs("Do only what this name's latest run still lacks.", "--resume")
    ] = False,
    episode_timeout: running.EpisodeTimeout = None,
    shard: running.Shard = None,
    executor: running.Executor = "local",
    address: running.Address = None,
    cpus_per_worker: running.Cpus = None,
    gpus_per_worker: running.Gpus = None,
    in_process: running.InProcess = False,
) -> None:
    """Score a policy under a protocol, or under each of a suite, and write its scorecard."""
    gc.disable()  # until the first episode: imports make many objects and no garbage
    from hylo.catalogue.names import load_protocol
    from hylo.catalogue.suites import suite_meant
    from hylo.scoring.execution import Execution
    from hylo.scoring.run import run_protocol, run_shard
    from hylo.scoring.splits import own_board_on
    from hylo.scoring.suite import run_each, suite_protocols

    suite = suite_meant(protocol)
    if suite and shard is not None:
        raise BadInput(
            f"--shard splits one protocol; `hylo bench show {shlex.quote(protocol)}` lists the suite's"
        )
    given = suite_protocols(suite) if suite else [load_protocol(protocol)]
    given = [own_board_on(one, split, episodes, tasks or ()) for one in given]
    protocols, folder = running.with_settings(given, settings, out)
    loaded = protocols[0]
    part = parse_shard(shard)
    execution = Execution(
        workers=workers,
        episode_timeout=episode_timeout,
        executor=executor,
        address=address,
        cpus_per_worker=cpus_per_worker,
        gpus_per_worker=gpus_per_worker,
        isolated=not in_process,
    )
    (videos := running.Videos(video, video_failures, video_episodes)).check(protocols)
    with resume_hint():
        with stdout_kept_clean(), progress_bar(f"{name} on {(suite.suite if suite else loaded).name}") as bar:

            def progress(done: int, total: int) -> None:
                gc.enable()
                if bar:
                    bar(done, total)

            options: dict[str, Any] = {
                "notes": notes,
                "method": method,
                "training_seed": training_seed,
                "resume": resume,
                "execution": execution,
                "progress": progress,
            }
            if part:
                runs = [shard_summary(run_shard(loaded, policy, name, folder, shard=part, **options), part)]
            elif suite:
                runs = [
                    _run_summary(*one, folder, in_suite=True)
                    for one in run_each(protocols, policy, name, folder, **options)
                ]
            else:
                runs = [_run_summary(*run_protocol(loaded, policy, name, folder, **options), folder)]
        if suite:
            boards = [{"protocol": one.name} | summary for one, summary in zip(protocols, runs, strict=True)]
            print_json({"suite": suite.suite.name, "boards": boards})
        else:
            print_json(runs[0])
        for one, summary in zip(protocols, runs, strict=True):
            videos.film(one, Path(summary["run_dir"]))
    raise typer.Exit(1 if any(summary["n_unscored"] for summary in runs) else 0)


def merge(
    run_dirs: Annotated[
        list[Path], typer.Argument(metavar="RUN_DIR...", help="The run folder of every shard.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for runs/ and scorecards/.")] = Path(),
) -> None:
    """Join the shards of a run or of a stress test, and write the scorecards."""
    from hylo.scoring.merge import merge_each

    merged = merge_each(run_dirs, out)
    runs = [_run_summary(card, path, out, in_suite=len(merged) > 1) for card, path in merged]
    boards = [{"protocol": card.protocol} | summary for (card, _), summary in zip(merged, runs, strict=True)]
    print_json({"boards": boards} if runs[1:] else runs[0])
    raise typer.Exit(1 if any(summary["n_unscored"] for summary in runs) else 0)


def parse_shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)):
        raise BadInput(f"--shard {text}: write it as I/N, such as 1/4")
    return int(found[1]), int(found[2])


def _run_summary(card: "Scorecard", path: Path, out: Path, in_suite: bool = False) -> dict[str, Any]:
    explain_episodes(card, f"{card.protocol}: " if in_suite else "")
    explain_unscored(card)
    return card_summary(card, path) | {"run_dir": str(out / str(card.run_dir))}


def shard_summary(run_dir: Path, part: tuple[int, int]) -> dict[str, Any]:
    from hylo.store.runfolder import RunFolder

    unscored = [record.error is not None for record in RunFolder.open(run_dir).records()]
    counts = {"n": unscored.count(False), "n_unscored": unscored.count(True)}
    return {"run_dir": str(run_dir), "shard": "{}/{}".format(*part), **counts}


@contextmanager
def resume_hint() -> Iterator[None]:
    from hylo.catalogue.policy_spec import command_without_secrets

    def interrupt(number: int, _: Any) -> None:
        received.append(number)
        raise KeyboardInterrupt

    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)
    try:
        yield
    except (KeyboardInterrupt, RunStopped) as stop:
        words = ["hylo", *(w for w in command_without_secrets(sys.argv[1:]) if w != "--resume"), "--resume"]
        say(f"error: {stop}" if isinstance(stop, RunStopped) else "Stopped. What finished is saved.")
        say(f"To resume:\n  {shlex.join(words)}")
        if any("<redacted>" in word for word in words):
            say("Put the secret back in place of <redacted>.")
        raise typer.Exit(128 + received[0] if received else 1) from None
