from hylo.cli import running
from hylo.cli.output import say


def list_command() -> None:
    """List the protocols and suites: this repository's own, the built-in ones and those of plug-ins."""
    from hylo.catalogue.catalogue import Catalogue
    from hylo.catalogue.folder import BoardStatus
    from hylo.catalogue.suites import suite_origin
    from hylo.core.text import printable

    catalogue = Catalogue.around()
    lines = [
        (*one.board, one.protocol.description, catalogue.origin(one), one.status)
        for one in catalogue.current() + catalogue.retired()
    ]
    for entry in catalogue.suites:
        suite = entry.suite
        size = f"suite of {len(suite.boards)}"
        lines.append((suite.name, suite.version, size, suite.description, suite_origin(entry), entry.status))
    width, version_width = max(len(line[0]) for line in lines), max(len(line[1]) for line in lines)
    for name, version, digest, description, origin, status in lines:
        notes = [origin, "not locked yet" if status is BoardStatus.DRAFT else status.caution]
        note = f"({', '.join(filter(None, notes))})" if any(notes) else ""
        about = " ".join([*description.split(), note]).strip()
        print(printable(f"{name:{width}}  v{version:{version_width}}  {digest:16}  {about}"))
    say("Each protocol has variants, such as NAME+delay. `hylo bench show NAME+stress` lists its axes.")


def show(protocol: running.ProtocolName) -> None:
    """Print a protocol as YAML, with its digest first, or a suite. It can be saved as a file of your own."""
    from hylo.catalogue.names import show_protocol

    print(show_protocol(protocol), end="")
