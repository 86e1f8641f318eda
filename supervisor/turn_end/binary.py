"""Which files are binary, judged by their bytes and not by git's attributes."""

from supervisor.model.errors import SupervisorError
from supervisor.system.git import Worktree
from supervisor.turn_end import messages as say

# These are text whatever they hold, since a comment can be padded with any bytes.
SOURCE = (
    *(".py", ".pyi", ".pyx", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".vue", ".svelte", ".go", ".rs", ".c"),
    *(".h", ".cc", ".cpp", ".hpp", ".cu", ".java", ".kt", ".scala", ".cs", ".swift", ".rb", ".php", ".pl", ".lua"),
    *(".r", ".jl", ".sh", ".bash", ".ps1", ".sql", ".html", ".css", ".md", ".yml", ".yaml", ".toml", ".ini", ".cfg"),
    *(".mk", ".cmake", ".gradle", ".tf", "makefile", "dockerfile", "justfile"),
)
CONTROL = bytes([*range(9), *range(14, 27), *range(28, 32), 127])
SAMPLE = 4 << 20


def is_binary(path: str, start: bytes) -> bool:
    """A stray NUL does not make a file binary. Even in random bytes, one in ten is a control character."""
    if b"\0" not in start or is_source(path) or start.startswith(b"#!"):
        return False
    return len(start) - len(start.translate(None, CONTROL)) > 8 + len(start) // 50


def is_source(path: str) -> bool:
    return path.lower().endswith(SOURCE)


def binary_blobs(worktree: Worktree, blobs: list[tuple[str, str]]) -> set[tuple[str, str]]:
    """Of these paths, each with a blob's id."""
    found: set[tuple[str, str]] = set()
    if doubtful := [(path, blob) for path, blob in blobs if not is_source(path)]:
        with worktree.blob_reader(SAMPLE) as start_of:
            for path, blob in doubtful:
                if (start := start_of(blob)) is None:
                    raise SupervisorError(say.unreadable_blob(path))
                if is_binary(path, start):
                    found.add((path, blob))
    return found
