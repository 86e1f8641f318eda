"""Requests, responses and refusals, apart from any socket."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")


@dataclass(slots=True)
class Request:
    """One request. `path` is still percent-encoded and has no `/api/v3`; header names are in lower case."""

    method: str
    path: str
    query: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    content: bytes = b""
    root: str = ""
    """The API address as the caller wrote it."""
    token: str | None = None
    """The name of the caller's token."""
    json: Any = None

    @property
    def graphql(self) -> str | None:
        """The text of the GraphQL document, if this request has one."""
        text = self.json.get("query") if self.path == "/graphql" and isinstance(self.json, dict) else None
        return text if isinstance(text, str) else None

    @property
    def writes(self) -> bool:
        if self.path == "/graphql":
            return (self.graphql or "").lstrip().startswith("mutation")
        return self.method not in ("GET", "HEAD")


@dataclass(slots=True)
class Response:
    """One answer, of either `json` or `raw` bytes. Status 0 drops the connection."""

    status: int = 200
    json: Any = None
    headers: dict[str, str] = field(default_factory=dict)
    raw: bytes | None = None
    injected: bool = False
    """Whether a fault made this answer."""

    def encode(self) -> bytes:
        if self.raw is None:
            self.raw = b"" if self.json is None else msgspec.json.encode(self.json)
        return self.raw


class ApiError(Exception):
    """A refusal, with the status and message that GitHub gives for it."""

    def __init__(self, status: int, message: str, errors: list[Any] | None = None) -> None:
        super().__init__(f"{status} {message}" + (f" {errors}" if errors else ""))
        self.status, self.message, self.errors = status, message, errors

    def response(self) -> Response:
        body = {
            "message": self.message,
            "documentation_url": "https://docs.github.com/rest",
            "status": str(self.status),
        }
        return Response(self.status, {**body, "errors": self.errors} if self.errors else body)


def not_found() -> ApiError:
    return ApiError(404, "Not Found")


def or_404(found: T | None) -> T:
    if found is None:
        raise not_found()
    return found


def invalid(resource: str, name: str, message: str, code: str = "custom") -> ApiError:
    return ApiError(422, "Validation Failed", [{"resource": resource, "field": name, "code": code, "message": message}])


def parse(value: Any, shape: type[T]) -> T:
    """A request body as `shape`, or a 422 that says what doesn't fit."""
    try:
        return msgspec.convert({} if value is None else value, shape)
    except msgspec.ValidationError as error:
        raise ApiError(422, f"Invalid request.\n\n{error}") from None
