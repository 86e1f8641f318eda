import pytest

from supervisor.model.amounts import Amounts
from supervisor.model.records import Ask, Garbled, Note, State, Step, Steps
from supervisor.parsing.records import read_record, size_in_record, visible, with_record

MARKER = '<!-- supervisor:v1 {"type":"ask"} -->'


def steps(extra):
    return f'<!-- supervisor:v1 {{"type":"steps","steps":[{{"id":"a","state":"failed",{extra}}}]}} -->'


def with_settings(count, *changes):
    shared = {f"k{n}": 1 for n in range(count)}
    return Steps(tuple(Step(str(n), State.SUCCEEDED, config=shared | own) for n, own in enumerate(changes)))


def test_settings_that_runs_share_are_stored_once_and_read_back_whole():
    record = with_settings(130, {}, {"k1": True, "k2": 1.0}, {"more": 1}, {"k3": None}, {"more": 2})
    body = with_record("", record)
    assert (body.count('"k129"'), '"bases":{"1":0,"3":1,"4":2}' in body) == (2, True)
    assert repr(read_record(body)) == repr(record)


def test_a_record_is_packed_no_further_than_it_may_be_unpacked():
    record = with_settings(1000, *[{}] * 53)
    body = with_record("", record)
    assert read_record(body) == record
    assert "more than 50,000 settings" in read_record(body.replace('"bases":{', '"bases":{"51":0,')).problem


@pytest.mark.parametrize("bases", ['{"1":1}', '{"1":-1}', '{"2":0}', '{"a":0}', "[]"])
def test_a_run_can_only_start_from_an_earlier_runs_settings(bases):
    assert isinstance(read_record(with_record("", with_settings(20, {}, {})).replace('{"1":0}', bases)), Garbled)


def test_the_stored_form():
    record = Steps((Step("a", State.RUNNING, name="x --> @y <z> 好", estimate=Amounts(2.0)),), wake=True)
    body = with_record("Running.", record)
    assert body == (
        'Running.\n\n<!-- supervisor:v1 {"type":"steps","steps":[{"id":"a","state":"running",'
        '"name":"x --\\u003e \\u0040y \\u003cz\\u003e 好","estimate":{"gpu_hours":2.0}}],"wake":true} -->'
    )
    assert (read_record(body), visible(body)) == (record, "Running.")


@pytest.mark.parametrize(
    "body",
    [
        MARKER,
        f"a\r\n{MARKER}\r\n ",
        f"a\r{MARKER}",
        f"```\na\n```\n{MARKER}",
        f"- a\n  ```\n  b\n\n{MARKER}",
        MARKER.replace("}", ',\n "later": [1]}'),
    ],
)
def test_a_record_that_ends_the_comment_is_read(body):
    assert read_record(body) == Ask()


@pytest.mark.parametrize(
    "body",
    [
        *("a", f"{MARKER}\na", f"a {MARKER}", f"> {MARKER}", f"    {MARKER}", f"`{MARKER}`", f"{MARKER} <!-- a -->"),
        *(f"```\n{MARKER}\n```", f"```\n{MARKER}", f"````\n```\n{MARKER}", f" ~~~\n{MARKER}", MARKER[:-3]),
    ],
)
def test_a_marker_elsewhere_is_text(body):
    assert (read_record(body), visible(body)) == (None, body)


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        (MARKER.replace("v1", "v2"), '"v2"'),
        (MARKER.replace("v1 ", ""), "does not start with v1"),
        (MARKER.replace("ask", "wish"), "wish"),
        (MARKER.replace("}", ""), "truncated"),
        (steps('"tokens":-1'), "tokens"),
        (steps('"gpus":NaN'), "malformed"),
        (steps('"estimate":{"gpu_hours": -1}'), "negative"),
        (steps('"estimate":{"gpu_hours":1e308}'), "too large"),
        (steps('"estimate":{"gpu_hours":1e999}'), "range"),
        (steps('"x":' + "[" * 100_000), "recursion"),
    ],
    ids=lambda value: value[-30:],
)
def test_garbled(body, problem):
    record = read_record(body)
    assert isinstance(record, Garbled)
    assert problem in record.problem


@pytest.mark.parametrize("text", ["```\nopen", "~~~~\n```", "<!-- open", MARKER, ""])
def test_no_text_loses_or_replaces_the_record(text):
    assert read_record(with_record(text, Note("a"))) == Note("a")


def test_odd_values_do_not_cost_a_run_its_record():
    token = "ghp_" + "a" * 36
    config = {"clip": float("inf"), "hub": token}
    step = Step("a", State.FAILED, name=f"\udcff {token}", config=config, metrics={"loss": float("nan"), "gain": -1.0})
    (read,) = read_record(with_record("", Steps((step,)))).steps
    assert (read.name, read.metrics) == ("\ufffd [redacted]", {"gain": -1.0})
    assert read.config == {"clip": "inf", "hub": "[redacted]"}


@pytest.mark.parametrize("text", ["plain", "<@>", "\x7f\x85\u2028", "größe 模型", "\udc80"])
def test_the_size_of_a_value_is_what_it_adds_to_a_comment(text):
    def comment(name):
        return with_record("", Steps((Step("a", State.SUCCEEDED, name=name),))).encode()

    assert len(comment("x" + text)) - len(comment("x")) == size_in_record(text) - len('""')
