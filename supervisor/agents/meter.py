"""Counts what a headless CLI uses while it runs, from its output and its transcripts, and says when to end it."""

import math
import os
import time
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from supervisor.agents import transcripts
from supervisor.agents.loose_json import Json, object_on
from supervisor.agents.prices import NOTHING_USED, Bill, bill_for, cost_at
from supervisor.agents.protocol import Headless
from supervisor.agents.usage import ModelUsage, Tally, TurnAllowance, tokens_of
from supervisor.model.amounts import Amounts, Unit
from supervisor.model.prices import Price

LOOK_SECONDS = 0.1  # between searches for new transcripts
LAST_WORDS_SECONDS = 3.0  # a CLI that has finished gets this long to say so, even past a limit
LONGEST_LINE = 16 << 20
# For a CLI that will report its cost at the end: until then its calls cannot have cost more than this.
DEAREST = Price(input=30, output=180, cache_read=3, cache_write=60)


class _Lines:
    """The JSON objects of a stream that arrives in pieces. `memory` is for the CLI that reads them."""

    def __init__(self, session: str = "") -> None:
        self.rest, self.size, self.session = bytearray(), 0, session
        self.memory: Json = {}
        self._latest = 0.0

    def is_before(self, event: Json, moment: float) -> bool:
        """An event with no time is as old as the latest before it."""
        own = transcripts.time_of(event)
        self._latest = max(self._latest, own or 0)
        return 0 < (own or self._latest) < moment

    def add(self, data: bytes) -> list[Json]:
        self.size += len(data)
        self.rest += data
        if b"\n" not in data:
            del self.rest[LONGEST_LINE:]
            return []
        *lines, self.rest = self.rest.split(b"\n")
        return [event for line in lines if (event := object_on(bytes(line)))]


class Meter:
    """`clis` are those that the command may be, or may wrap. `own_cap` is the dollars at which it stops by itself."""

    def __init__(
        self,
        clis: Sequence[Headless],
        env: Mapping[str, str],
        prices: Mapping[str, Price],
        model: str = "",
        allowance: TurnAllowance | None = None,
        own_cap: float | None = None,
    ) -> None:
        self._clis, self._env, self._prices, self._model = clis, env, prices, model
        self._allowance, self._own_cap = allowance, own_cap
        self._tally, self._output = Tally(), _Lines()
        self._sessions: dict[tuple[Headless, str], str] = {}  # each one's transcript, once it is found
        self._files: dict[str, tuple[Headless, _Lines]] = {}
        self._have_totals: set[Headless] = set()
        self._reports = self._weighed = 0
        self._looked = self._finished = -math.inf
        self._reports_cost = self._is_over = False
        self._began = time.time()
        self._resumed: dict[str, ModelUsage | None] = {}  # each session's total before the turn, if it has kept that
        self.has_stopped = False

    def follow(self, cli: Headless, session: str) -> None:
        if session:
            self._sessions.setdefault((cli, session), "")

    def watch(self, output: bytes) -> bool:
        """Take more of the command's output, or none, and say whether it has to end."""
        self._take(self._clis, self._output, output)
        if not (self._allowance and self._allowance.cap) or self.has_stopped:
            return self.has_stopped
        self._read_transcripts(look=time.monotonic() > self._looked + LOOK_SECONDS)
        if self._reports != self._weighed:
            self._weighed, self._is_over = self._reports, self._weigh(self._allowance)
        self.has_stopped = self._is_over and time.monotonic() > self._finished + LAST_WORDS_SECONDS
        return self.has_stopped

    def close(self, printed: Sequence[Json]) -> Bill:
        """What it used in all. `printed` is its output as objects, some of which may have taken several lines."""
        self._take(self._clis, self._output, b"\n")
        self._read_transcripts(look=True)
        for cli in self._clis:
            if cli not in self._have_totals:
                for place, event in enumerate(printed):
                    self._count(cli, [usage for usage in cli.usage_in(event, {}) if usage.is_total], place)
        calls = list(self._tally.calls.values())
        return Bill(NOTHING_USED) if self._resumed and not (calls or self._totals()) else self._bill(calls)

    def last_events(self, cli: Headless) -> list[Json]:
        """The end of its last session's transcript."""
        paths = [path for (owner, _), path in self._sessions.items() if owner is cli]
        return list(transcripts.latest(paths[-1])) if paths else []

    def _take(self, clis: Sequence[Headless], lines: _Lines, data: bytes) -> None:
        for number, event in enumerate(lines.add(data)):
            for cli in clis:
                usages = cli.usage_in(event, lines.memory)
                if lines.session and lines.is_before(event, self._began):
                    for usage in usages:
                        self._resumed[lines.session] = usage if usage.is_total else self._resumed.get(lines.session)
                        self._reports += 1
                    continue
                self._count(cli, usages, (id(lines), lines.size, number))
                if lines is self._output:
                    self.follow(cli, cli.session_in(event))
                if cli.ends_turn(event) and not self._is_over:
                    self._finished = time.monotonic()

    def _count(self, cli: Headless, usages: Sequence[ModelUsage], place: object) -> None:
        for number, usage in enumerate(usages):
            known = len(self._tally.calls)
            self._tally.add(usage, (place, number))
            self._reports += 1
            self._reports_cost |= cli.reports_cost
            if usage.is_total:
                self._have_totals.add(cli)
            if len(self._tally.calls) > known:
                self._finished = -math.inf

    def _read_transcripts(self, look: bool) -> None:
        if look:
            self._looked = time.monotonic()
            for (cli, session), known in self._sessions.items():
                main = self._sessions[cli, session] = known or cli.transcript_of(session, self._env)
                for path in (main, *cli.subagent_transcripts(main)) if main else ():
                    self._files.setdefault(path, (cli, _Lines(session)))
        for path, (cli, lines) in self._files.items():
            # The agent can write here, and a pipe in a transcript's place would block for ever.
            if os.path.isfile(path):
                self._take([cli], lines, transcripts.bytes_from(path, lines.size))

    def _weigh(self, allowance: TurnAllowance) -> bool:
        """A call in flight is paid for whatever happens, so it is left to end and to give its full count."""
        calls, left = [call for call in self._tally.calls.values() if not call.in_flight], allowance.left
        if left.dollars is None:
            bill = Bill(Amounts(tokens=max(tokens_of(calls), tokens_of(self._totals()))))
        else:
            bill = self._bill(calls)
        allowance.seen = allowance.spent + bill.used
        allowance.on_use(allowance.seen)
        if left.tokens is not None and bill.used[Unit.TOKENS] >= left.tokens:
            return True
        if left.dollars is None or (self._own_cap is not None and self._own_cap <= left.dollars):
            return False
        if bill.unpriced:
            return not self._reports_cost or sum(cost_at(DEAREST, call) for call in calls) >= left.dollars
        return bill.used[Unit.DOLLARS] >= left.dollars

    def _totals(self) -> list[ModelUsage]:
        """Those of a resumed session include its earlier turns, so they are of no use unless those can be taken off."""
        pairs = ((total, self._resumed.get(total.id, ModelUsage())) for total in self._tally.totals.values())
        return [total.since(before) for total, before in pairs if before is not None]

    def _bill(self, calls: Sequence[ModelUsage]) -> Bill:
        """Its own totals are believed where they have its cost, or more tokens than the calls that were seen."""
        totals, model = self._totals(), calls[-1].model if calls else ""
        missed, has_cost = tokens_of(totals) - tokens_of(calls), any(total.dollars is not None for total in totals)
        if not calls or missed > 0 or (missed == 0 and has_cost):
            return bill_for(totals, self._prices, model or self._model)
        bill, reported = bill_for(calls, self._prices, self._model), sum(total.dollars or 0 for total in totals)
        return replace(bill, used=replace(bill.used, dollars=reported)) if reported > bill.used[Unit.DOLLARS] else bill
