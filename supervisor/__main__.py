"""The `supervisor` command."""

import gc
import sys

from supervisor.cli.main import run


def main() -> None:
    # Python's default is to look for cycles after every 700 objects, and a command makes many objects and few cycles.
    gc.set_threshold(50_000)
    code = run(sys.argv[1:])
    # Or Python would look for cycles among all of them, several times, as it exits.
    gc.freeze()
    sys.exit(code)


if __name__ == "__main__":
    main()
