from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from hylo.cli.output import Folders, Verified, say


def site(
    dirs: Folders = None,
    out: Annotated[Path, typer.Option(help="A new or empty folder, or an earlier site.")] = Path("_site"),
    verified: Verified = None,
    url: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Where it will be published, unless site.yaml has a url."),
    ] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Then preview the site on 127.0.0.1.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The preview's port; 0 takes any.")] = 8000,
    builder: Annotated[str, typer.Option(help="What builds the theme: mkdocs or zensical.")] = "mkdocs",
) -> None:
    """Build the leaderboard as a static site."""
    from hylo.site.build import build_site
    from hylo.site.serve import preview_server

    front = build_site(dirs or None, out, verified=verified, builder=builder, url=url)
    if not serve:
        print(front)
        return
    with preview_server(out, port) as server, suppress(KeyboardInterrupt):
        print(f"http://127.0.0.1:{server.server_port}/", flush=True)
        say("Press Ctrl-C to stop.")
        server.serve_forever()
