"""Routes for the labels of the repository and of an issue."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from supervisor.sandbox.hub import issues
from supervisor.sandbox.hub.state import Label
from supervisor.sandbox.messages import ApiError, invalid, or_404, parse
from supervisor.sandbox.rest import shapes
from supervisor.sandbox.rest.routing import Call, route


class Named(Struct):
    name: str


class _Labels(Struct):
    labels: list[str | Named] = []


class _Look(Struct, kw_only=True):
    color: Annotated[str, Meta(pattern=r"\A[0-9a-fA-F]{6}\Z")] | None = None
    description: Annotated[str, Meta(max_length=100)] | None = None


class _NewLabel(_Look):
    name: str


class _LabelChange(_Look):
    new_name: str | None = None


def labels_named(call: Call, names: list[str | Named]) -> list[Label]:
    return [issues.label_named(call.world, name if isinstance(name, str) else name.name) for name in names]


def _label(call: Call, name: str) -> Label:
    return or_404(call.world.labels.get(name.lower()))


def _check_free(call: Call, name: str, label: Label | None = None) -> None:
    issues.check_label_name(name)
    if call.world.labels.get(name.lower()) not in (None, label):
        raise invalid("Label", "name", "name has already been taken", "already_exists")


def _restyle(call: Call, label: Label, given: _Look) -> Any:
    label.color = given.color or label.color
    label.description = label.description if given.description is None else given.description
    return shapes.label(call, label)


@route("GET labels", "issues")
def list_labels(call: Call) -> Any:
    return call.page([label for _, label in sorted(call.world.labels.items())], shapes.label)


@route("POST labels", "issues", "write", status=201)
def create_label(call: Call) -> Any:
    given = call.body(_NewLabel)
    _check_free(call, given.name)
    return _restyle(call, issues.label_named(call.world, given.name), given)


@route("GET labels/*", "issues")
def get_label(call: Call, name: str) -> Any:
    return shapes.label(call, _label(call, name))


@route("PATCH labels/*", "issues", "write")
def update_label(call: Call, name: str) -> Any:
    label, given = _label(call, name), call.body(_LabelChange)
    if given.new_name is not None:
        _check_free(call, given.new_name, label)
        call.world.labels[given.new_name.lower()] = call.world.labels.pop(name.lower())
        label.name = given.new_name
    return _restyle(call, label, given)


@route("DELETE labels/*", "issues", "write", status=204)
def delete_label(call: Call, name: str) -> None:
    label = _label(call, name)
    del call.world.labels[name.lower()], call.world.nodes[label.id]
    for issue in call.world.issues.values():
        if label in issue.labels:
            issue.labels.remove(label)


@route("GET issues/#/labels")
def list_issue_labels(call: Call, number: int) -> Any:
    return call.page(call.issue(number).labels, shapes.label)


@route("POST issues/#/labels")
@route("PUT issues/#/labels")
def add_or_set_labels(call: Call, number: int) -> Any:
    issue, body = call.issue(number, "write", "triage"), call.request.json
    named = labels_named(call, parse({"labels": body} if isinstance(body, list) else body, _Labels).labels)
    kept = issue.labels if call.request.method == "POST" else []
    issues.set_labels(call.world, issue, call.actor, [*kept, *named])
    return [shapes.label(call, label) for label in issue.labels]


@route("DELETE issues/#/labels", status=204)
def remove_all_labels(call: Call, number: int) -> None:
    issues.set_labels(call.world, call.issue(number, "write", "triage"), call.actor, [])


@route("DELETE issues/#/labels/*")
def remove_label(call: Call, number: int, name: str) -> Any:
    issue = call.issue(number, "write", "triage")
    kept = [label for label in issue.labels if label.name.lower() != name.lower()]
    if kept == issue.labels:
        raise ApiError(404, "Label does not exist")
    issues.set_labels(call.world, issue, call.actor, kept)
    return [shapes.label(call, label) for label in kept]
