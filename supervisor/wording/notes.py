"""The comments that hold notes: plans, and workers' claims."""

import re

from supervisor.model.errors import Unreadable
from supervisor.model.reasons import Reason
from supervisor.model.records import Note, Setting
from supervisor.model.work import Claimant, Ending
from supervisor.parsing.escape import excerpt, one_line
from supervisor.parsing.records import visible, with_record
from supervisor.wording.escape import block, inline
from supervisor.wording.reasons import sentence

MEMO, CLAIM, DISPATCH, REFUSED_MERGE = "memo", "claim", "dispatch", "refused-merge"
MEMO_LIMIT = 30_000


def memo_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name.strip().lower()):
        raise Unreadable(f"{excerpt(name)} cannot name a note. Use one word, such as plan.")
    return name.strip().lower()


def memo_comment(name: str, text: str) -> str:
    """In a code block, the text pings no one and cannot pass for a command, a verdict or a record."""
    if not text.strip():
        raise Unreadable("The note is empty. Give its text as an argument, or on standard input.")
    if len(text) > MEMO_LIMIT:
        raise Unreadable(f"The note has {len(text):,} characters, and {MEMO_LIMIT:,} is the most. Shorten it.")
    return with_record(f"Note: `{name}`\n\n{block(text, 'markdown', 2 * MEMO_LIMIT)}", Note(MEMO, {"name": name}))


def memo_text(body: str) -> str:
    """What the comment shows, so that an approver's edit of a plan takes effect."""
    text = re.sub(r"\ANote: `.*`\n+", "", visible(body).replace("\r\n", "\n"))
    fence = re.fullmatch(r"(`{3,})markdown\n(.*)\n\1", text, re.DOTALL)
    return fence[2] if fence else text


def has_heading(text: str, heading: str) -> bool:
    """Whether a Markdown heading of any level has these words."""
    words = re.escape(heading.strip().lstrip("#").strip())
    return bool(re.search(rf"^ {{0,3}}#{{1,6}}[ \t]+{words}[ \t:#]*$", text, re.IGNORECASE | re.MULTILINE))


def refused_merge_comment(refusal: Reason, head: str, now: float) -> str:
    """`at` makes each try a change of the comment, and `wake` starts a sweep."""
    data: dict[str, Setting] = {"head": head, "said": one_line(refusal.items[0], 400), "at": int(now), "wake": True}
    return with_record(sentence(refusal), Note(REFUSED_MERGE, data))


def claim_note(by: Claimant, beat: int, ending: Ending | None = None) -> tuple[str, Note]:
    """Its text and its record. With an `ending`, the claim is released."""
    data: dict[str, Setting] = {"clone": by.clone, "after": by.after, "worker": by.worker, "beat": beat}
    data |= {"released": ending is not None, "gated": ending is not None and ending.gated}
    if by.by_job:
        data |= {"by_job": True, "stops": by.stops}
    if ending is None:
        return "A worker has taken this task.", Note(CLAIM, data)
    if ending.needs:
        data |= {"needs": one_line(ending.needs, 600), "head": ending.head}
    if ending.watches:
        data |= {"watches": True}
    if ending.awaits:
        data |= {"awaits": ending.awaits, "tip": ending.tip}
    if ending.retry_at:
        data |= {"retry_at": ending.retry_at}
    why = ", until GitHub failed to answer. It is to be tried again" if ending.retry_at else ""
    return f"A worker had this task{why}. Done: {inline(ending.done, 600)}", Note(CLAIM, data)
