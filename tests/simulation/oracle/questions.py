"""Property 4: each question is asked once, and `needs-decision` is on exactly while one is open."""

from collections import Counter

from tests.simulation.oracle.history import BOT, OWNER, REVIEWER, require
from tests.simulation.oracle.standing import View

GATE_WORDS = {"publish": "publish", "budget": "continue", "conclude": "conclude"}


def topic_of(question):
    return question.record.get("topic", "ambiguity")


def _streak(history, question, since):
    """The most like failures, or `changes` verdicts, after a turn that a blocker on this thread could rest on."""
    number = question.thread
    pulls = [
        pull
        for pull in history.pulls.values()
        if pull.number == number or any(task.number == number for tasks in pull.closes.during(0) for task in tasks)
    ]
    if topic_of(question) == "verdicts":
        given = [c for pull in pulls for c in history.on(pull.number) if c.verdict and c.author in (OWNER, REVIEWER)]
        # They add up over a task's PRs, so that opening a new one resets nothing.
        causes = [(c.turn, "changes") for c in given if c.verdict.now[0] == "changes"]
    else:
        heads = {head for pull in pulls for head in pull.head.during(0)}
        causes = [(turn, log) for turn, head, log in history.red_jobs if head in heads]
        causes += [run.failure for run in history.runs.values() if run.issue.number == number and run.failure]
    return max(Counter(kind for turn, kind in causes if turn > since).values(), default=0)


def check_question(history, question):
    """A question has just been posted."""
    said = f"the {topic_of(question)} question on #{question.thread}"
    lines = question.body.now.partition("\n\n<!--")[0].split("\n")
    starts = [line.partition(":")[0] for line in lines]
    require(starts == ["Blocked", "Evidence", "Options", "Recommend"], 4, f"{said} is not the four lines")
    before = View(history, question.turn - 1)
    # A question or an answer that someone destroyed has to be asked again.
    earlier = [c for c in history.records("question", before.turn) if c.thread == question.thread and not c.tampered()]
    earlier = [each for each in earlier if topic_of(each) == topic_of(question)]
    for each in earlier:
        if each in before.open_questions(question.thread):
            require(each.record["key"] != question.record["key"], 4, f"{said} is open already")
    if topic_of(question) in ("failure", "verdicts"):
        answers = {id for c in before.decisions if not c.tampered() for id in c.record.get("answers", ())}
        # Silent: whether failures between a question and its answer count toward the next one.
        since = max((each.read_from for each in earlier if each.id in answers), default=0)
        require(_streak(history, question, since) >= 3, 4, f"{said} has no three new causes since the last answer")


def check_answers(history, decision, command):
    """A word answers only what had been asked, and taking the label off never answers a gate."""
    for id in decision.record.get("answers", ()):
        question, choice = history.comments[id], decision.record["choice"]
        said = f"`{choice}` on #{decision.thread} answered the {topic_of(question)} question on #{question.thread}"
        if topic_of(question) in GATE_WORDS:
            require(command, 4, f"{said}, and it was only the label taken off")
            require(choice == GATE_WORDS[topic_of(question)], 4, f"{said}, which needs its own word")
        elif command:
            require(question.turn < command.turn, 4, f"{said}, which was asked after it")


def check_labels(history, labelled):
    """A full sweep has just ended well. `labelled` holds the threads that have `needs-decision`."""
    view = View(history, history.turn)
    for number, thread in (history.issues | history.pulls).items():
        questions = view.open_questions(number)
        gates = Counter(topic_of(each) for each in questions if topic_of(each) in GATE_WORDS and not each.tampered())
        require(max(gates.values(), default=0) <= 1, 4, f"#{number} has the same gate's request open twice")
        # Silent: whether a question still counts once it was edited by another, or its issue was closed or unlabelled.
        sure = [each for each in questions if not each.tampered() and not thread.open.changed(each.turn, view.turn)]
        if number in history.issues and not thread.labelled.now:
            sure = [each for each in sure if each.author == BOT]
        if number in labelled:
            # Silent: the label on a closed or unsupervised thread where nothing was ever asked is somebody else's.
            ours = (thread.open.now and (number in history.pulls or thread.labelled.now)) or any(
                each.type == "question" and each.author == BOT and not each.tampered() for each in history.on(number)
            )
            # A label that was put on by hand stays, with a hint.
            hints = [each for each in history.on(number) if each.author == BOT and each.body.at(0).startswith("Hint:")]
            ours = ours and not (hints and number in history.labelled_by_hand)
            require(questions or not ours, 4, f"#{number} has `needs-decision`, and no open question")
        elif thread.open.now:
            require(
                not sure, 4, f"#{number} has an open {sure and topic_of(sure[0])} question, and no `needs-decision`"
            )


def check_requests(history):
    """Work that waits for `publish` is in an open request."""
    view = View(history, history.turn)
    requests = [each for number in history.issues for each in view.open_questions(number)]
    shown = {each["number"] for request in requests for each in request.record.get("shown", ())}
    for issue in history.issues.values():
        # Silent: whether a run issue asks for itself while its study, or the study that it left, waits.
        if issue.open.now and issue.labelled.now and not (issue.kind == "run" and view.parents_ever(issue)):
            waits = not view.published(issue)
            require(not waits or issue.number in shown, 4, f"#{issue.number} waits for `publish`, and nobody is asked")
