"""What a squash keeps of its commits' messages."""

import subprocess

import pytest

from supervisor.model.outlook import PullReport
from supervisor.model.records import Decision
from supervisor.model.snapshot import Pull
from supervisor.parsing.references import closing_numbers
from supervisor.parsing.trailers import described_trailers, trailers_of
from supervisor.wording.merge_message import merge_message


def squashed(*messages):
    trailers = tuple(each for message in messages for each in trailers_of(message))
    pull = Pull(number=2, url="", title="T", author="a", at=0, open=True, head="abc", base="main", trailers=trailers)
    return "\n\n".join(merge_message(PullReport(pull=pull, gated=True, task=1), "squash"))


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("feat(api)!: drop v1", "BREAKING CHANGE: drop v1"),
        ("feat!: drop v1\n\nBREAKING-CHANGE: use v2", "BREAKING CHANGE: use v2"),
        ("x\r\n\r\nBREAKING CHANGE:\r\n\r\nuse v2\r\nRefs: 7\r\n", "BREAKING CHANGE: use v2"),
        ("x\n\nCO-AUTHORED-BY:李雷<li@lab.example> ", "Co-authored-by: 李雷 <li@lab.example>"),
        ("x\n\nSigned-off-by: b[bot] <1+b[bot]@lab.example>", "Signed-off-by: b[bot] <1+b[bot]@lab.example>"),
        ("x\n\nCo-authored-by: Some Tool, Another", "Co-authored-by: Some Tool, Another"),
        ("x\n\nBREAKING CHANGE\n\nuse v2", "BREAKING CHANGE: use v2"),
        ("x\n\n*  BREAKING CHANGE: use v2", "BREAKING CHANGE: use v2"),
        ("x\n\nBREAKING CHANGE is a footer\nSigned-off-by:", "Merged under Merge: agent at abc."),
        ("x\n\nThis is no BREAKING CHANGE: really", "Merged under Merge: agent at abc."),
    ],
)
def test_the_last_paragraph(message, kept):
    assert squashed(message, message).endswith(f"\n\n{kept}")
    assert squashed(message, message) == squashed(message)


def test_what_is_kept_closes_nothing_and_leaves_ci_on():
    text = squashed(
        "x\n\nBREAKING CHANGE: this closes\n\n#7 [skip ci]",
        "x\n\nCo-authored-by: closes #6",
        "x\n\nCo-authored-by: fixes #8 <a@lab.example>\nCo-authored-by: A <closesgh-9@lab.example>",
    )
    assert closing_numbers(text, "lab/demo") == (1,)
    assert "[skip ci]" not in text


def test_git_reads_the_trailers():
    text = squashed("x\n\nSigned-off-by: A <a@lab.example>\nCo-authored-by: B <b@lab.example>", "feat!: y")
    parsed = subprocess.run(
        ["git", "interpret-trailers", "--parse"], input=text, text=True, capture_output=True, check=True
    )
    assert parsed.stdout == "Co-authored-by: B <b@lab.example>\nSigned-off-by: A <a@lab.example>\n"


@pytest.mark.parametrize(
    "description",
    [
        "<!--\nBREAKING CHANGE: say what breaks\n-->",
        "Text <!--\nCo-authored-by: A <a@lab.example>\n-->",
        "```\nCo-authored-by: A <a@lab.example>\n```",
        "> BREAKING CHANGE: of a dependency",
        "BREAKING CHANGE: none",
        "BREAKING CHANGE: <!-- what? -->",
        "Signed-off-by: Boss <boss@lab.example>",
        "Co-authored-by: your name",
        "feat!: an example",
    ],
)
def test_what_a_description_does_not_state(description):
    assert described_trailers(description, {"a@lab.example"}) == []


@pytest.mark.parametrize(("edited_at", "is_kept"), [(None, True), (5, True), (15, False)])
def test_a_description_counts_as_the_approver_saw_it(edited_at, is_kept):
    people = "Co-authored-by: B <b@lab.example>\nSigned-off-by: A <A@lab.example>"
    body = f"BREAKING CHANGE: v1 goes, which fixes #7\n\n## Tests\n\nAll pass.\n\n{people}"
    trailers = tuple(described_trailers(body, {"a@lab.example"}))
    pull = Pull(
        number=2,
        url="",
        title="T",
        author="a",
        at=0,
        open=True,
        head="abc",
        base="main",
        trailers=trailers,
        edited_at=edited_at,
    )
    report = PullReport(pull=pull, gated=True, task=1, grant=Decision("c1", "merge", "owner", 10, 1, 2))
    kept = f"\n\nBREAKING CHANGE: v1 goes, which fixes issue #7\n\n{people}"
    assert merge_message(report, "squash")[1] == "Closes #1\n\nApproved by owner at abc." + kept * is_kept
