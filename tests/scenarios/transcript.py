"""All that the supervisor writes in a story, as a reader sees it, against the copy in transcripts/.

A story asserts its own point. The transcript catches the rest: a needless comment, a wrong card, a lost reason.
After a deliberate change, run `UPDATE_TRANSCRIPTS=1 scripts/test tests/scenarios` and read the diff.
"""

import difflib
import os
import re
from pathlib import Path

from tests.lab import text_of

FOLDER = Path(__file__).parent / "transcripts"
MOST_WRITES = 40
_VARYING = {
    r"https://github\.example/lab/demo/": "",
    r"#issuecomment-3000+": "#c",
    r"(?<=\| `)s\d+(?=`)": "<run>",
    r"(?<!\d\.)\b[0-9a-f]{7}(?:[0-9a-f]{33})?\b": "<sha>",
    r"0x[0-9a-f]{12}": "<address>",
    r"(?<=since=)\d{10}|(?<=until=)\d{10}|(?<=merging/)\d{10}|(?<=tried at )\S+Z": "<time>",
    r"(?<=-work-)\d+": "<n>",
    r"\n\n+": "\n",
}


class Transcript:
    def __init__(self, lab):
        self.lab, self.writes = lab, []
        self.leaves_out = lambda response: False
        lab.box.after.append(self._note)

    def _note(self, request, response):
        if self.leaves_out(response):
            return
        if request.writes and request.token == self.lab.sweeper and not self.lab.setting_up:
            self.writes.append(describe(request) + (f" (refused with {response.status})" * (response.status >= 400)))

    def __str__(self):
        more = len(self.writes) - MOST_WRITES
        text = "\n".join(self.writes if more <= 0 else [f"({more} earlier writes)", *self.writes[more:]])
        for pattern, replacement in _VARYING.items():
            text = re.sub(pattern, replacement, text)
        return text

    def check(self, module, name):
        path = FOLDER / f"{module.removeprefix('test_')}.txt"
        parts = re.split(r"^== (.*)\n", path.read_text() if path.exists() else "", flags=re.MULTILINE)
        kept = dict(zip(parts[1::2], map(str.strip, parts[2::2]), strict=True))
        if os.environ.get("UPDATE_TRANSCRIPTS"):
            kept[name] = str(self)
            FOLDER.mkdir(exist_ok=True)
            path.write_text("\n".join(f"== {each}\n{text}\n" for each, text in kept.items() if text))
        written, expected = str(self).splitlines(), kept.get(name, "").splitlines()
        assert written == expected, "\n".join(difflib.unified_diff(expected, written, path.name, "now", lineterm=""))


def describe(request):
    path, sent = request.path.removeprefix("/repos/lab/demo/"), request.json or {}
    if "query" in sent:
        return re.search(r"{\s*(\w+)", sent["query"])[1]
    if path == "issues":
        return f"new issue, {sent['title']}: {text_of(sent)}"
    if "body" in sent:
        where = "edit" if request.method == "PATCH" else f"#{path.split('/')[1]}"
        return f"{where}: " + text_of(sent)[:2000].replace("\n\n", "\n").replace("\n", "\n    ").rstrip()
    if path.startswith("statuses/"):
        return f"status {sent['state']} ({sent['target_url']}): {sent['description']}"
    return f"{request.method} {path} {' '.join(map(repr, sent.values()))}".rstrip()
