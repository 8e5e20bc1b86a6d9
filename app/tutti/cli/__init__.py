"""The `tutti` command. Each command imports what it needs when it runs, so that it starts fast."""


def main() -> None:
    from tutti.cli.app import app

    app(prog_name="tutti")
