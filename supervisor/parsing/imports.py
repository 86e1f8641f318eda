"""The files that an agent's instructions load with `@path` or link to, and that its CLI's settings name."""

import html
import re
from urllib.parse import unquote

_IMPORT = re.compile(r"(?<![\w`@])@\{?((?:\\ |[^\s`<>\"])+)")
# A link in a code block or a comment counts too, since an agent reads the text as it is written.
_LINK = re.compile(
    r"""\][(:] \s*+ (?: <([^<>\n]*)> | ((?>(?: [^\s()\\] | \\. | \([^\s()]*\) )+)) )  # inline, or a reference
      | \b(?:href|src) = ["'] ([^"'<>\n]+)
      | \#(?:\[\[)?file: ([^\s\]`]+)  # Copilot's and Kiro's
    """,
    re.VERBOSE,
)
_OUTSIDE = re.compile(r"//|[a-z][a-z0-9+-]*:(?!\d)", re.IGNORECASE)
_PUNCTUATION = ".,;:!?)]}*_'"


def imported_paths(text: str) -> set[str]:
    """Every path that any agent CLI might load. The CLIs differ about code blocks and punctuation."""
    written = (found.replace("\\ ", " ").partition("#")[0] for found in _IMPORT.findall(text))
    return {path.lstrip("/") for each in written for path in (each, each.rstrip(_PUNCTUATION))} - {""}


def linked_paths(text: str, files_url: str) -> set[str]:
    """Where the links lead. A path starts with `/` if it is from the top, as is that of a URL below `files_url`."""
    targets = ["".join(groups).removeprefix("mdc:") for groups in _LINK.findall(text)]  # `mdc:` is Cursor's
    targets += re.findall(re.escape(files_url) + r"""(/[^\s<>()`"]+)""", text, re.IGNORECASE)
    paths = set()
    for target in (each for each in targets if not _OUTSIDE.match(each)):
        plain = html.unescape(re.sub(r"\\(\W|_)", r"\1", target))
        path = unquote(re.split(r"[#?]|:\d", plain)[0])
        paths |= {path, path.rstrip(_PUNCTUATION)}
    return paths - {""}


def named_paths(settings: str) -> set[str]:
    """Every word of an agent CLI's settings that may be a path. A leading `$PROJECT_DIR/` is removed."""
    words = re.split(r"""[\s"'\\,;:=\[\]]+""", settings)
    return {re.sub(r"^(?:\$\{?\w+\}?)?/", "", word) for word in words if "." in word or "/" in word} - {""}
