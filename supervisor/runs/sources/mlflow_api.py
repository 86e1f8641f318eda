"""MLflow's REST API: every run that has a tag, deleted ones included."""

import ssl
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import httpx
import msgspec
from msgspec import Struct
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from supervisor.model.errors import SupervisorError

P = TypeVar("P", bound="_Page")
PAGE = 1000
EXPERIMENTS_AT_ONCE = 100


class MlflowUnknown(SupervisorError):
    """The server gave no complete answer, so what its runs used is unknown."""


class Pair(Struct):
    key: str
    value: str = ""


class Metric(Struct):
    key: str
    value: float | str = "NaN"
    timestamp: int = 0


class Info(Struct):
    """Times are in milliseconds."""

    run_id: str
    status: str
    run_name: str = ""
    start_time: int = 0
    end_time: int = 0
    lifecycle_stage: str = "active"


class Data(Struct):
    metrics: list[Metric] = []
    params: list[Pair] = []
    tags: list[Pair] = []


class MlflowRun(Struct):
    info: Info
    data: Data = msgspec.field(default_factory=Data)


class _Experiment(Struct):
    experiment_id: str
    name: str = ""


class _Page(Struct):
    next_page_token: str | None = None


class _Experiments(_Page):
    experiments: list[_Experiment] = []


class _Runs(_Page):
    runs: list[MlflowRun] = []


class Mlflow:
    def __init__(self, uri: str, env: Mapping[str, str]) -> None:
        try:
            url = httpx.URL(uri)
            self.name = str(url.copy_with(userinfo=b"", query=None)).rstrip("/")
            if url.scheme not in ("http", "https"):
                raise MlflowUnknown(f"MLflow is read over REST, but `{self.name}` is no http(s) address.")
            own = env if _is_meant_for(url, env) else {}
            self._client = httpx.Client(
                base_url=f"{self.name}/api/2.0/mlflow/",
                auth=(url.username, url.password) if url.userinfo else _password(own),
                headers=_headers(own),
                verify=_tls(own),
                timeout=httpx.Timeout(60, connect=10),
            )
        except (httpx.InvalidURL, OSError, UnicodeError) as error:
            raise MlflowUnknown(
                f"MLflow's address or one of its MLFLOW_TRACKING_* variables is wrong: {error}."
            ) from None

    def close(self) -> None:
        self._client.close()

    def experiment_ids(self, wanted: Sequence[str], warn: Callable[[str], None] | None) -> list[str]:
        """Those with these names or ids, or all. With `warn`, one that does not exist is no error."""
        pages = self._pages("experiments/search", {"view_type": "ALL"}, _Experiments)
        found = [experiment for page in pages for experiment in page.experiments]
        if missing := set(wanted) - {name for each in found for name in (each.name, each.experiment_id)}:
            message = f"MLflow at {self.name} has no experiment {', '.join(sorted(missing))}."
            if warn is None:
                raise MlflowUnknown(message)
            warn(message)
        return [each.experiment_id for each in found if not wanted or {each.name, each.experiment_id} & set(wanted)]

    def tagged(self, experiments: Sequence[str], tag: str) -> Iterator[MlflowRun]:
        # The oldest first, so that a run which starts meanwhile cannot shift the pages.
        query = {"filter": f"tags.`{tag}` != ''", "run_view_type": "ALL", "order_by": ["attributes.start_time ASC"]}
        for at in range(0, len(experiments), EXPERIMENTS_AT_ONCE):
            some = {"experiment_ids": experiments[at : at + EXPERIMENTS_AT_ONCE]}
            for page in self._pages("runs/search", query | some, _Runs):
                yield from page.runs

    def _pages(self, path: str, query: Mapping[str, Any], kind: type[P]) -> Iterator[P]:
        tokens: list[str] = []
        while True:
            page = self._post(
                path, {**query, "max_results": PAGE, **({"page_token": tokens[-1]} if tokens else {})}, kind
            )
            yield page
            if not page.next_page_token:
                return
            if page.next_page_token in tokens:
                raise MlflowUnknown(f"MLflow at {self.name} sent the same page twice.")
            tokens.append(page.next_page_token)

    def _post(self, path: str, body: Mapping[str, Any], kind: type[P]) -> P:
        retrying = Retrying(
            retry=retry_if_exception(_may_pass), stop=stop_after_attempt(3), wait=wait_exponential(0.25), reraise=True
        )
        try:
            response = retrying(lambda: self._client.post(path, json=body).raise_for_status())
            # Python's own decoder, because some servers send a bare NaN.
            return msgspec.convert(response.json(), kind, strict=False)
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            fix = " Set MLFLOW_TRACKING_TOKEN, or MLFLOW_TRACKING_USERNAME and _PASSWORD." * (status in (401, 403))
            raise MlflowUnknown(f"MLflow at {self.name} answered {status} to {path}.{fix}") from None
        except httpx.HTTPError as error:
            # A protocol error can quote a header, and so a token.
            why = type(error).__name__ if isinstance(error, httpx.ProtocolError) else error
            raise MlflowUnknown(f"MLflow at {self.name} cannot be reached ({why}).") from None
        except ValueError:
            raise MlflowUnknown(f"{self.name} did not answer as MLflow does. Is a login page in the way?") from None


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in (429, 500, 502, 503, 504)
    return isinstance(error, httpx.ReadError | httpx.RemoteProtocolError)


def _is_meant_for(url: httpx.URL, env: Mapping[str, str]) -> bool:
    """Credentials that come with another server's address are not sent to this one."""
    theirs = httpx.URL(env.get("MLFLOW_TRACKING_URI") or url)
    return (theirs.scheme, theirs.netloc) == (url.scheme, url.netloc)


def _password(env: Mapping[str, str]) -> tuple[str, str] | None:
    user, password = env.get("MLFLOW_TRACKING_USERNAME"), env.get("MLFLOW_TRACKING_PASSWORD")
    return (user, password) if user and password else None


def _headers(env: Mapping[str, str]) -> dict[str, str]:
    """httpx puts a password in the place of a token, as MLflow's own client does."""
    token, workspace = env.get("MLFLOW_TRACKING_TOKEN", "").strip(), env.get("MLFLOW_WORKSPACE", "").strip()
    headers = {"Authorization": token and f"Bearer {token}", "X-MLFLOW-WORKSPACE": workspace}
    return {name: value for name, value in headers.items() if value}


def _tls(env: Mapping[str, str]) -> ssl.SSLContext:
    authority = env.get("MLFLOW_TRACKING_SERVER_CERT_PATH")
    insecure = env.get("MLFLOW_TRACKING_INSECURE_TLS", "").lower() in ("true", "1")
    context = ssl.create_default_context(cafile=authority) if authority else httpx.create_ssl_context(not insecure)
    if certificate := env.get("MLFLOW_TRACKING_CLIENT_CERT_PATH"):
        context.load_cert_chain(certificate)
    return context
