"""A job script's `#SBATCH` lines."""

import os
import shlex
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

from supervisor.model.errors import SupervisorError
from supervisor.parsing.run_settings import commands
from supervisor.runs.programs import programs
from supervisor.runs.sbatch_options import components, from_variables


def components_of(
    script: str, directives: Sequence[str], options: Sequence[str], env: Mapping[str, str]
) -> list[dict[str, str]]:
    """As in sbatch, options override `SBATCH_*` variables, which override the script's directives."""
    try:
        words = [word for line in directives for word in shlex.split(line.removeprefix("#SBATCH"), comments=True)]
    except ValueError as error:
        raise SupervisorError(f"An #SBATCH line of {script} cannot be read: {error}.") from None
    pairs = zip_longest(components(words), components(options))
    return [(written or {}) | from_variables(env) | (given or {}) for written, given in pairs]


def directives_for(argv: Sequence[str]) -> tuple[str, ...]:
    """Those of the script that the command is, or that its shell starts, as in `SEED=1 ./job.sh`."""
    if own := directives_of(Path(argv[0])):
        return own
    line = shlex.join(argv)
    folder = Path(*(words[1] for words in commands(line) if len(words) == 2 and words[0].lstrip("(") == "cd"))
    names = (program.words[0] for program in programs(line))
    scripts = {found: name for name in names if (found := directives_of(Path(os.path.expanduser(folder / name))))}
    if len(scripts) > 1:
        raise SupervisorError(
            f"{' and '.join(scripts.values())} have different #SBATCH lines, so give each a job of its own."
        )
    return next(iter(scripts), ())


def directives_of(script: Path) -> tuple[str, ...]:
    """The `#SBATCH` lines before the first command. sbatch ignores any others."""
    found = []
    for line in head_of(script):
        if line.strip() and not line.lstrip().startswith("#"):
            break
        if line.startswith("#SBATCH"):
            found.append(line)
    return tuple(found)


def head_of(script: Path) -> list[str]:
    """The first lines of a script, or none if it is no script."""
    try:
        with script.open("rb") as file:
            head = file.read(1 << 16)
    except OSError:
        return []
    return head.decode(errors="replace").splitlines() if head.startswith(b"#!") else []
