"""Walking a plan over the repository."""

from functools import cache
from typing import Any

from supervisor.sandbox.clock import stamp
from supervisor.sandbox.faults import GRAPHQL_FAILURE, timed_out
from supervisor.sandbox.graph import code, paging, roots, talk
from supervisor.sandbox.graph.context import Context, Fields, type_of
from supervisor.sandbox.graph.editions import schema
from supervisor.sandbox.graph.plan import Query, Step
from supervisor.sandbox.hub.state import Token
from supervisor.sandbox.hub.world import World
from supervisor.sandbox.limits import Allowance
from supervisor.sandbox.messages import ApiError, Response

_ERROR_TYPES = {400: "INVALID_CURSOR_ARGUMENTS", 403: "FORBIDDEN", 404: "NOT_FOUND", 500: "INTERNAL"}
# A query that asks for one of these reads its pull request in full.
_COSTLY = ("files", "statusCheckRollup")
Path = tuple[Any, ...]


@cache
def resolvers() -> dict[str, Fields]:
    """For each object type, how to get each field."""
    table: dict[str, Fields] = {**roots.TYPES, **talk.TYPES, **code.TYPES, "PageInfo": paging.PAGE_INFO}
    for name, kind in schema().type_map.items():
        if name.endswith("Connection"):
            table[name] = paging.CONNECTION
        elif name.endswith("Edge"):
            table[name] = paging.EDGE
        elif name.endswith("Payload"):
            table[name] = talk.keys(*getattr(kind, "fields", ()))
        elif name.endswith("Event"):
            table[name] = talk.event_fields(getattr(kind, "fields", ())) | table.get(name, {})
    return table


def run(world: World, token: Token, query: Query, allowance: Allowance, failing: str | None) -> Response:
    """The answer to a query. The field named `failing` fails wherever it occurs."""
    if query.answer is not None:
        return Response(json=query.answer)
    walk = _Walk(Context(world, token, query, allowance), failing)
    data = walk.object(None, "Mutation" if query.mutation else "Query", query.steps, ())
    if world.settings.most_pulls is not None and len(walk.full_pulls) > world.settings.most_pulls:
        return timed_out()
    return Response(json={"data": data, "errors": walk.errors} if walk.errors else {"data": data})


class _Walk:
    def __init__(self, context: Context, failing: str | None) -> None:
        self.errors: list[dict[str, Any]] = []
        self.full_pulls: set[object] = set()
        self._context, self._failing, self._resolvers = context, failing, resolvers()

    def object(self, source: Any, kind: str, steps: list[Step], path: Path) -> dict[str, Any] | None:
        """The selected fields of one object, or None if a field that cannot be null failed."""
        fields, context, answer = self._resolvers[kind], self._context, {}
        if kind == "PullRequest" and any(step.name in _COSTLY for step in steps):
            self.full_pulls.add(source)
        for step in steps:
            value: Any = kind
            if step.name != "__typename":
                try:
                    if step.name == self._failing:
                        raise ApiError(500, GRAPHQL_FAILURE)
                    value = fields[step.name](source, context, step.arguments)
                    if value is not None:
                        value = self._complete(value, step, path)
                except ApiError as error:
                    self._fail(error, step, (*path, step.key))
                    value = None
                if value is None and step.required:
                    return None
            answer[step.key] = value
        return answer

    def _complete(self, value: Any, step: Step, path: Path) -> Any:
        if step.steps is None:
            return stamp(value) if step.type in ("DateTime", "GitTimestamp") else value
        path = (*path, step.key)
        if step.many:
            return [self._item(item, step, step.steps, (*path, index)) for index, item in enumerate(value)]
        if step.type.endswith("Connection"):
            value = paging.page(value, step.arguments)
        return self._item(value, step, step.steps, path)

    def _item(self, value: Any, step: Step, steps: dict[str, list[Step]], path: Path) -> dict[str, Any] | None:
        if isinstance(value, ApiError):
            self._fail(value, step, path)
            return None
        kind = step.type if step.type in steps else type_of(value)
        return self.object(value, kind, steps[kind], path)

    def _fail(self, error: ApiError, step: Step, path: Path) -> None:
        kind = _ERROR_TYPES.get(error.status, "UNPROCESSABLE")
        more = {"extensions": {"saml_failure": False}} if kind == "FORBIDDEN" else {}
        place = {"path": list(path), "locations": step.location}
        self.errors.append({"type": kind, **place, **more, "message": error.message})
