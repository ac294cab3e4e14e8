"""The console script. It imports nothing until it can turn Ctrl-C into a quiet exit."""


def main() -> None:
    try:
        from hylo.cli.app import main

        main()
    except KeyboardInterrupt:
        raise SystemExit(130) from None
