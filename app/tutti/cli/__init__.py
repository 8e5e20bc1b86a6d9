"""The `tutti` command. Each command imports what it needs when it runs, so that it starts fast."""

import sys

from tutti.errors import NEEDS_SERVICE, TuttiError

FAILED = 1
UNREACHABLE = 3
INTERRUPTED = 130


def main() -> None:
    """Run a command. A user's mistake ends in one message and an exit code, not a traceback."""
    try:
        from tutti.cli.app import app

        app(prog_name="tutti")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception as error:
        from tutti.cli.output import print_remarks
        from tutti.client.errors import UnreachableError

        if not (messages := _error_messages(error)):
            raise
        print_remarks("Error", messages)
        sys.exit(UNREACHABLE if isinstance(error, UnreachableError) else FAILED)


def _error_messages(error: Exception) -> list[str]:
    """Return what to tell the user, or nothing for a bug in Tutti, which gets a traceback."""
    from tutti.client.errors import ApiError

    if isinstance(error, ApiError) and len(error.problem.errors) > 1:
        return [each.detail for each in error.problem.errors]
    if isinstance(error, TuttiError):
        return [error.detail]
    if isinstance(error, OSError):
        return [f"{error.filename}: {error.strerror}." if error.filename else str(error)]
    if isinstance(error, ModuleNotFoundError) and (error.name or "").startswith("tutti."):
        return [NEEDS_SERVICE]

    from pydantic import ValidationError

    if isinstance(error, ValidationError) and error.title in ("Settings", "Limits"):
        # The value is left out, since it may be a secret.
        return [
            f"{'_'.join(['TUTTI', *map(str, item['loc'][:1])]).upper()}: {item['msg']}."
            for item in error.errors()
        ]
    return []
