"""What the agent is told of a failed run."""

from supervisor.model.forms import Form
from supervisor.parsing.command_output import excerpt
from supervisor.parsing.escape import fenced
from supervisor.rules.unattended.standing import Failed

MEND = """\
A run of an experiment has failed. Find out why, and decide what happens next. This folder holds the code that ran.
Read it as you need, but change no file and start no run: only merged code is run, and your edits are thrown away.

End your reply with one of these:

- `SET: key=value`, if an Adaptable setting will get round the failure. Follow that setting's rule. If the command lacks
  the key, it is added as you write it, so write `--key=value` for a program that takes it so. It also holds for the
  same command's other seeds.
- `BUG: #N`, if the code is at fault. First open task N with
  `supervisor spin-off {{number}} "TITLE" --goal "WHAT SHOULD BE TRUE" --scope "PATHS"`.
- `RETRY`, if the cause has passed, as with a lost connection.

If only a Controlled setting or an arm's would help, run `supervisor ask {{number}} --controlled "WHAT CANNOT BE MET"`.
For anything else that only a person can settle, use `supervisor ask {{number}} "QUESTION" --option … --option …`.
"""
TIMEOUT = 1200.0
NEWER_CODE = "The default branch has moved on since this commit. After `RETRY`, runs use its tip."
ADVICE_REFUSED = "The advice was not taken, since its settings would be posted. Give other values."
SAME_COMMAND = "Those are the settings that the run failed with. Give other values, or reply `RETRY`."


def spec(study: Form | None) -> str:
    if study is None:
        return "The run is in no study, so no setting is Adaptable."
    parts = [f"### {name}\n\n{fenced(text)}" for name, text in study.gated.items()]
    return "\n\n".join(
        ["The study, as it was approved:", *parts, *["No setting is Adaptable."] * (not study.adaptable)]
    )


def failure(failed: Failed, log: str) -> str:
    step = failed.step
    ending = f"exit code {step.exit_code}" if step.exit_code else "failure"
    said = f"The run {step.id} ended with {ending}, on commit {step.commit[:7]}. Its command and its error:"
    shown = f"Its log:\n{fenced(excerpt(log))}" if log.strip() else "It left no log on this machine."
    return "\n".join([said, fenced(failed.command), fenced(step.error), shown])


def no_task(number: int) -> str:
    return f"#{number} is not an open `code` task. Open one with `supervisor spin-off`, and give its number."
