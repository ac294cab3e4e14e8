"""The arguments and options that several commands share, and what they do."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from hylo.cli.output import progress_bar, say, stdout_kept_clean
from hylo.core.errors import BadInput

if TYPE_CHECKING:
    from hylo.catalogue.protocol import Protocol


def long_runs(help: str, *names: str, **options: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Long runs", **options)


ProtocolName = Annotated[str, typer.Argument(help="A name from `hylo bench list`, or a YAML file.")]
Run = Annotated[Path, typer.Argument(help="A run folder, or a card whose run or replay is here.")]
RunProtocol = Annotated[
    str | None, typer.Option(metavar="FILE", help="The run's protocol, if `list` does not name it.")
]
Policy = Annotated[
    str,
    typer.Option(
        metavar="SPEC",
        help="A built-in type, a .onnx or .zip file, module:Class, file.py:Class, or "
        '{"type": ..., "params": {...}} as JSON '
        "or in a file.",
    ),
]
Name = Annotated[str, typer.Option(help="The policy's name on the board.")]
Out = Annotated[Path | None, typer.Option(help="The folder for runs/ and scorecards/.", show_default=".")]
Split = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="Play another split, on a board of its own.", show_default="the protocol's"
    ),
]
Episodes = Annotated[
    int | None, typer.Option(metavar="N", help="A quick trial: only the first N episodes of each task.")
]
Tasks = Annotated[
    list[str] | None, typer.Option("--task", metavar="NAME", help="A quick trial: only this task.")
]
Workers = Annotated[int | None, typer.Option(help="Processes. They never change the result.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set env.remote.*, workers or output_dir."),
]
TrialSettings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set env.remote.* or workers.")
]
Notes = Annotated[str | None, typer.Option(help="Text for the card.")]
Method = Annotated[
    str | None, typer.Option(metavar="ID", help="The recipe behind this checkpoint: its row in a table.")
]
TrainingSeed = Annotated[
    int | None, typer.Option(metavar="N", help="Which of the method's training runs this is.")
]
Video = Annotated[bool, typer.Option("--video", help="Then save an MP4 of each episode in the run.")]
VideoFailures = Annotated[
    bool, typer.Option("--video-failures", help="Film only the episodes that were not solved.")
]
VideoEpisodes = Annotated[
    list[str] | None,
    typer.Option("--video-episode", metavar="KEY", help="Film only this episode, such as random#20003."),
]
Shard = Annotated[str | None, long_runs("Run part I of N and write no card; see merge.", metavar="I/N")]
EpisodeTimeout = Annotated[float | None, long_runs("Seconds after which an episode is an error.")]
Executor = Annotated[str, long_runs("Where workers run.", metavar="local|ray")]
Address = Annotated[str | None, long_runs("The Ray cluster; without it, Ray starts here.")]
Cpus = Annotated[float | None, long_runs("CPUs that Ray reserves for a worker.")]
Gpus = Annotated[float | None, long_runs("GPUs that Ray reserves for a worker.")]
InProcess = Annotated[
    bool, long_runs("With one worker, load your code into this process, for a debugger.", "--in-process")
]


def with_settings(
    protocols: Sequence["Protocol"], settings: list[str] | None, out: Path | None
) -> tuple[list["Protocol"], Path]:
    """The protocols after `--set`, and the folder to write to."""
    from hylo.cli.settings import apply_settings

    changed, (output_dir, *_) = zip(*(apply_settings(one, settings or ()) for one in protocols), strict=True)
    if out is not None and output_dir is not None and out != Path(output_dir):
        raise BadInput("--out and --set output_dir name different folders; give one")
    return list(changed), out or Path(output_dir or ".").expanduser()


class Videos(NamedTuple):
    everything: bool
    failures: bool
    episodes: list[str] | None

    def check(self, protocols: Sequence["Protocol"]) -> None:
        """A wrong key must not show only after the run."""
        if any(self):
            from hylo.tools.episodes import find_key
            from hylo.tools.video import check_video

            check_video()
            for one, key in product(protocols, self.episodes or ()):
                find_key(one.episode_keys(), key, one.name)

    def film(self, protocol: "Protocol", run_dir: Path) -> None:
        if not any(self):
            return
        from hylo.tools.video import write_videos

        with stdout_kept_clean(), progress_bar("videos") as progress:
            videos = write_videos(
                protocol, run_dir, progress, episodes=self.episodes or [], failures=self.failures
            )
        if videos:
            say(f"{len(videos)} video(s) are in {videos[0].parent}")
