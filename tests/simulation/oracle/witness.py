"""Sees each write of the supervisor's as it lands, adds it to the history, and has it judged."""

import re
from collections import Counter

from tests.simulation.oracle import commands, merges, questions, queue, spending
from tests.simulation.oracle.history import BOT, OWNER, Run, require
from tests.simulation.oracle.standing import View, views

_WRITE = re.compile(
    r"issues/(?P<post>\d+)/comments$|issues/comments/(?P<edit>\d+)$|statuses/(?P<status>\w+)$"
    r"|pulls/(?P<merge>\d+)/merge$|pulls/(?P<update>\d+)/update-branch$|issues/(?P<state>\d+)$"
)


class Witness:
    """`get` reads from GitHub. It is asked what became of a write whose answer was lost."""

    def __init__(self, history, get):
        self.history, self.get = history, get
        self.counts = Counter()

    def saw(self, process, request, response):
        if not request.writes:
            if process.wrote and request.graphql:
                process.wrote, process.reading = False, self.history.turn
            return
        process.wrote = True
        found = _WRITE.search(request.path)
        if found and (response.injected or response.status < 300):
            answer = None if response.injected else response.json
            kind = "delete" if request.method == "DELETE" else found.lastgroup
            getattr(self, f"_{kind}")(process, found[found.lastgroup], answer)

    def _all(self, path):
        page, found = 1, []
        while items := self.get(f"{path}?per_page=100&page={page}"):
            page, found = page + 1, found + items
        return found

    def _post(self, process, number, answer):
        history = self.history
        for each in [answer] if answer else self._all(f"issues/{number}/comments"):
            if each["id"] not in history.comments:
                comment = history.add_comment(
                    each["id"], int(number), process.who, each["body"], read_from=process.began
                )
                self.note_runs(comment)
                if process.who == BOT:
                    self._judge(comment)

    def _judge(self, comment):
        history, record = self.history, comment.record
        if comment.type in ("decision", "refusal"):
            self.counts[f"{comment.type}: {record['choice']}" if comment.type == "decision" else "refusal"] += 1
            commands.check_reply(history, comment)
        if comment.type == "decision":
            command = history.command_of(comment)
            questions.check_answers(history, comment, command)
            if command:
                merges.check_grant(history, comment, command)
                merges.check_approvals(history, comment, command)
                spending.check_limits(history, comment, command)
            else:
                grants = {"merges", "published", "limits"} & record.keys()
                require(not grants, 3, f"taking the label off #{comment.thread} granted {grants}")
        elif comment.type == "question":
            self.counts[f"question: {record['topic']}"] += 1
            questions.check_question(history, comment)

    def _edit(self, process, id, answer):
        comment = self.history.comments[int(id)]
        if comment.stands():
            body = (answer or self.get(f"issues/comments/{id}"))["body"]
            if body != comment.body.now:
                before = {each["number"] for each in comment.record.get("shown", ())}
                self.history.change_comment(comment, process.who, body)
                self.note_runs(comment)
                for number in {each["number"] for each in comment.record.get("shown", ())} - before:
                    comment.added[number] = (process.began, self.history.turn, self.history.second)

    def _delete(self, process, id, answer):
        comment = self.history.comments[int(id)]
        if comment.stands() and all(
            each["id"] != comment.id for each in self._all(f"issues/{comment.thread}/comments")
        ):
            is_request = comment.record.get("topic") == "publish"
            require(process.who != BOT or is_request, 4, f"the supervisor deleted a {comment.type}")
            self.history.change_comment(comment, process.who, None)
            self.note_runs(comment)

    def note_runs(self, comment):
        history = self.history
        for step in comment.record.get("steps", ()) if comment.author != BOT else ():
            if step.get("turn"):
                continue
            run = history.runs.setdefault(step["id"], Run(step["id"], history.issues[comment.thread]))
            start, gpus, final = step.get("start"), step.get("gpus", 0), None
            if step["state"] in ("succeeded", "failed", "cancelled"):
                final = (step["end"] - start) * gpus / 3600
                # Its comment is written again for every run that shares it.
                run.failure = run.failure or ((history.turn, step["fingerprint"]) if "fingerprint" in step else None)
            counts = comment.stands() and step["state"] != "refused"
            run.records.set(history.turn, (step["estimate"]["gpu_hours"], start, gpus, final) if counts else None)

    def _status(self, process, sha, answer):
        history = self.history
        listed = [answer] if answer else self.get(f"commits/{sha}/status")["statuses"]
        state = next((each["state"] for each in listed if each["context"] == "supervisor/gate"), None)
        if state is None:
            return
        was, history.gate[sha], turn = history.gate.get(sha), state, history.next_turn()
        for pull in history.pulls.values():
            if sha in pull.head.during(0):
                pull.shown.setdefault(sha, turn)
        if state == "success" and (answer or was != state):
            merges.check_green_gate(history, views(history, process, process.began), sha)

    def _merge(self, process, number, answer):
        history, pull = self.history, self.history.pulls[int(number)]
        if pull.merged or not (answer or self.get(f"pulls/{number}"))["merged"]:
            return
        self.counts["merge by the supervisor" if process.who == BOT else "merge by the agent"] += 1
        merges.check_merge(history, process, pull)
        if history.up_to_date:
            queue.check_landed(history, self.get, pull)
            self.counts["merge after an update"] += pull.head.now in history.updates
        history.set_open(pull, False, process.who)
        pull.merged = history.turn
        for number in history.issues:
            self._state(process, number, None)

    def _update(self, process, number, answer):
        pull = self.history.pulls[int(number)]
        if (head := self.get(f"pulls/{number}")["head"]["sha"]) != pull.head.now:
            self.counts["update"] += 1
            self.history.add_update(pull, head)

    def _state(self, process, number, answer):
        is_open = (answer or self.get(f"issues/{number}"))["state"] == "open"
        self.history.set_open(self.history.issues[int(number)], is_open, process.who)

    def swept_all(self):
        """A full sweep has ended well, and nobody acted while it ran."""
        history = self.history
        view = View(history, history.turn)
        commands.check_answered(history, [*history.issues, *history.pulls])
        labelled = {each["number"] for each in self.get("issues?state=all&labels=needs-decision&per_page=100")}
        questions.check_labels(history, labelled)
        questions.check_requests(history)
        for head in [head for head, state in history.gate.items() if state == "success"]:
            merges.check_green_gate(history, [view], head)
        for study in history.issues.values():
            if study.kind == "study" and not study.open.now and study.closed_by != OWNER and view.approvals(study):
                concluded = any(
                    (each.record["choice"], each.record["target"]) == ("conclude", study.number)
                    for each in view.decisions
                )
                require(concluded, 5, f"study #{study.number} stays closed with no conclusion")
        spending.keep(history)
