"""The blockers that the work loop raises itself."""

from collections.abc import Sequence

from supervisor.app.ask import ask
from supervisor.app.session import Session
from supervisor.model.options import LOOP_OPTIONS, LoopQuestion
from supervisor.model.records import Ask
from supervisor.wording.questions import option_texts


def raise_blocker(
    session: Session,
    number: int,
    question: LoopQuestion,
    blocked: str,
    evidence: Sequence[str],
    pull: int = 0,
    tip: str = "",
    head: str = "",
) -> str:
    """Ask with the question's own options, and return the comment's address."""
    options = LOOP_OPTIONS[question]
    record = Ask(question=question, pull=pull, options=options, tip=tip, head=head)
    url, _ = ask(session, number, blocked, option_texts(options), evidence=evidence, record=record)
    return url
