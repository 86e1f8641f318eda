"""Rows of a spreadsheet that are no new run: a repeat of a row above, a total or an average."""

import math
import re

from supervisor.model.records import Step
from supervisor.rules.budget.nesting import recorded_gpu_hours
from supervisor.runs import identity
from supervisor.runs.sources.files.layout import RawRow

_TOTAL = re.compile(r"total|totaal|\bsum|gesamt|somme|合计|总计|小计|合計", re.IGNORECASE)
_MEAN = re.compile(r"(average|avg|mean)\W*", re.IGNORECASE)


class Sheet:
    def __init__(self) -> None:
        self.seen: set[int] = set()
        self.named = 0
        self.hours = self.since_total = 0.0

    def is_new(self, line: RawRow) -> bool:
        """Two rows with one id are two runs if they differ in any cell, even a seed that is not read."""
        mark = hash(tuple(map(str.strip, line.cells)))
        is_new = mark not in self.seen
        self.seen.add(mark)
        return is_new

    def is_total(self, step: Step) -> bool:
        """Raises ValueError for a row that adds up as a total does, and does not say what it is."""
        hours = recorded_gpu_hours(step) or 0
        label = step.name + ("" if step.id.startswith(f"file:{identity.UNNAMED}") else step.id)
        adds_up = any(math.isclose(hours, above, rel_tol=0.005) for above in (self.hours, self.since_total))
        if hours and adds_up and step.start is None:
            if _TOTAL.search(label):
                self.since_total = 0
                return True
            if not label and self.named > 1:
                raise ValueError("it has no name, and its GPU hours are the sum of those above. Name it, or remove it")
        if _MEAN.fullmatch(step.name) and self.named and math.isclose(hours, self.hours / self.named, rel_tol=0.02):
            return True
        self.named += bool(label)
        self.hours, self.since_total = self.hours + hours, self.since_total + hours
        return False
