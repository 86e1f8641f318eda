"""Rows of a spreadsheet that are no new run: a repeat of a row above, a total or an average."""

import math
import re

from supervisor.model.records import Step
from supervisor.rules.budget.nesting import recorded_gpu_hours
from supervisor.runs import identity
from supervisor.runs.sources.files.layout import RawRow

_TOTAL = re.compile(r"total|totaal|\bsum(m?[ae]|s|mary)?\b(?!-\w)|gesamt|somme|合计|总计|小计|合計", re.IGNORECASE)
_MEAN = re.compile(r"(average|avg|mean)\W*", re.IGNORECASE)


class _Sums:
    def __init__(self) -> None:
        self.rows, self.gpu_hours, self.wall_hours = 0, 0.0, 0.0

    def add(self, gpu_hours: float, wall_hours: float) -> None:
        self.rows += 1
        self.gpu_hours += gpu_hours
        self.wall_hours += wall_hours

    def has_gpu_hours(self, hours: float) -> bool:
        return math.isclose(hours, self.gpu_hours, rel_tol=0.005)

    def has_wall_hours(self, hours: float) -> bool:
        """A total may add up the column of hours, whatever it has in the column of GPUs."""
        return self.rows > 1 and hours > 0 and math.isclose(hours, self.wall_hours, rel_tol=0.005)


class Sheet:
    def __init__(self) -> None:
        self.seen: set[int] = set()
        self.named = 0
        self.above, self.since_total = _Sums(), _Sums()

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
        wall_hours = hours / step.gpus if step.gpus else 0
        both = (self.above, self.since_total)
        adds_up = any(each.has_gpu_hours(hours) or each.has_wall_hours(wall_hours) for each in both)
        if hours and adds_up and step.start is None:
            if _TOTAL.search(label):
                self.since_total = _Sums()
                return True
            if not label and self.named > 1:
                what = "GPU hours" if any(each.has_gpu_hours(hours) for each in both) else "hours"
                raise ValueError(f"it has no name, and its {what} are the sum of those above. Name it, or remove it")
        mean = self.above.gpu_hours / (self.named or 1)
        if _MEAN.fullmatch(step.name) and self.named and math.isclose(hours, mean, rel_tol=0.02):
            return True
        self.named += bool(label)
        for sums in both:
            sums.add(hours, wall_hours)
        return False
