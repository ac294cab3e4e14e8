from typing import Annotated

import typer

from hylo.cli import running
from hylo.cli.commands.runs import parse_shard, resume_hint, shard_summary
from hylo.cli.output import print_json, progress_bar, say, stdout_kept_clean
from hylo.core.errors import BadInput


def stress(
    protocol: running.ProtocolName,
    policy: running.Policy,
    name: running.Name,
    axes: Annotated[
        list[str] | None,
        typer.Option(
            "--axis",
            metavar="AXIS",
            help="Play only this axis or probe, such as delay or delay=2, or the variant in this file.",
            show_default="all",
        ),
    ] = None,
    search: Annotated[
        bool,
        typer.Option("--search", help="Find each axis's breaking point, in place of playing three levels."),
    ] = False,
    again: Annotated[
        bool, typer.Option("--again", help="Play everything, even where this policy has a card already.")
    ] = False,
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
        bool, running.long_runs("Keep earlier work even if the policy does not repeat itself.", "--resume")
    ] = False,
    shard: running.Shard = None,
    episode_timeout: running.EpisodeTimeout = None,
    executor: running.Executor = "local",
    address: running.Address = None,
    cpus_per_worker: running.Cpus = None,
    gpus_per_worker: running.Gpus = None,
    in_process: running.InProcess = False,
) -> None:
    """Find which disturbances hurt a policy, from which level on, and which inputs it needs."""
    from hylo.catalogue.names import load_protocol
    from hylo.catalogue.policy_spec import read_policy
    from hylo.engine.caller import process_restored
    from hylo.results.stress_text import stress_text
    from hylo.scoring.execution import Execution
    from hylo.scoring.run import Request
    from hylo.scoring.splits import own_board_on
    from hylo.scoring.stress import play_parts, play_shards
    from hylo.scoring.stress_parts import stress_parts
    from hylo.store.cards import method_fields

    if search and shard is not None:
        raise BadInput(
            "--search chooses each level by the last, so it takes no --shard. Give each machine an --axis"
        )
    moved = own_board_on(base := load_protocol(protocol), split, episodes, tasks or ())
    parts = stress_parts(base, moved, axes or (), search)
    protocols, folder = running.with_settings([part.protocol for part in parts], settings, out)
    parts = [part._replace(protocol=one) for part, one in zip(parts, protocols, strict=True)]
    execution = Execution(
        workers=workers,
        episode_timeout=episode_timeout,
        executor=executor,
        address=address,
        cpus_per_worker=cpus_per_worker,
        gpus_per_worker=gpus_per_worker,
        isolated=not in_process,
    )
    (videos := running.Videos(video, video_failures, video_episodes)).check(protocols[:1])
    labels = method_fields(method, training_seed)
    request = Request(
        protocols[0], read_policy(policy), name, folder, parse_shard(shard), notes, labels, resume
    )
    with resume_hint():
        with stdout_kept_clean(), process_restored(), progress_bar(f"{name} on {protocols[0].name}") as bar:
            shards = play_shards(parts, request, execution, bar, again) if request.shard else []
            found = None if request.shard else play_parts(parts, request, execution, bar, again, search)
        cards = found.cards if found else []
        for part, run_dir in [*shards, *((part, folder / str(card.run_dir)) for part, card in cards)]:
            if run_dir.is_dir():
                videos.film(part.protocol, run_dir)
    if not found:
        boards = [
            {"protocol": part.protocol.name} | shard_summary(one, request.shard or (1, 1))
            for part, one in shards
        ]
        print_json({"boards": boards})
        raise typer.Exit(1 if any(board["n_unscored"] for board in boards) else 0)
    print_json(found.report)
    say("\n" + stress_text(found.report, {part.label or "clean": card for part, card in cards}, found.limits))
    raise typer.Exit(1 if "unscored" in found.report else 0)
