"""The comment that excludes a run, adds metrics to it, or reuses the runs of an earlier study."""

from supervisor.model.records import Amendment
from supervisor.parsing.records import with_record
from supervisor.wording.counts import counted
from supervisor.wording.escape import code, inline
from supervisor.wording.results.words import number, some


def amendment_comment(record: Amendment) -> str:
    why = f": {inline(record.reason, 500)}" if record.reason else "."
    if record.reused:
        text = f"Reused {counted(len(record.reused), 'run')} of #{record.source}, at no new cost."
    elif record.excludes:
        text = f"Excluded {code(record.run)} from the means{why}"
    else:
        added = some([f"{name}={number(value)}" for name, value in record.metrics.items()], code)
        text = f"Added {added} to {code(record.run)}{why}"
    return with_record(text, record)
