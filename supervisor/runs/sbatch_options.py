"""sbatch's options, and the most GPUs that a job with them can be given."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from supervisor.model.errors import SupervisorError
from supervisor.runs.allocation import count_of
from supervisor.runs.cluster import Node, host_names

_SHORT = {"G": "gpus", "N": "nodes", "n": "ntasks", "a": "array", "t": "time", "o": "output", "J": "job-name"}
_SHORT |= {"w": "nodelist", "F": "nodefile", "p": "partition", "M": "clusters"}
_SHORT_SWITCHES = "HkOQsvW"
_VARIABLES = {"ARRAY_INX": "array", "TIMELIMIT": "time"}
_IN_ENVIRONMENT = (
    "gpus gres gpus-per-node gpus-per-task gpus-per-socket tres-per-task exclusive partition clusters output"
)
_VARIABLES |= {name.upper().replace("-", "_"): name for name in _IN_ENVIRONMENT.split()}
_OTHER_NAMES = {"tasks-per-node": "ntasks-per-node", "cluster": "clusters"}
_READ = {*_SHORT.values(), *_VARIABLES.values(), *_OTHER_NAMES, "ntasks-per-node", "ntasks-per-gpu", "sockets-per-node"}
_ASKS_FOR_GPUS = ("gpus", "gpus-per-node", "gpus-per-task", "gpus-per-socket")


def from_variables(env: Mapping[str, str]) -> dict[str, str]:
    return {name: env[f"SBATCH_{key}"] for key, name in _VARIABLES.items() if env.get(f"SBATCH_{key}")}


def components(words: Sequence[str]) -> list[dict[str, str]]:
    """The options of each component of a heterogeneous job. Any other job has one."""
    found: list[list[str]] = [[]]
    for word in words:
        if word in ("hetjob", "packjob", ":"):
            found.append([])
        else:
            found[-1].append(word)
    return [_from_words(each) for each in found]


def _from_words(words: Sequence[str]) -> dict[str, str]:
    """By full name. sbatch takes any start of a name that no other option shares."""
    found = {}
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word.startswith("--"):
            name, given, value = word[2:].partition("=")
            fits = [name] if name in _READ else [each for each in _READ if each.startswith(name)]
            name = _OTHER_NAMES.get(fits[0], fits[0]) if len(fits) == 1 else name
            found[name] = value if given or name == "exclusive" else following
        elif word.startswith("-") and (rest := word[1:].lstrip(_SHORT_SWITCHES))[:1] in _SHORT:
            found[_SHORT[rest[0]]] = rest[1:] or following
    return found


def requests(asked: Mapping[str, str]) -> list[int]:
    """The count in each option that is about GPUs. `--gres=gpu:0` says that the job takes none."""
    own = (_count(asked[name]) for name in _ASKS_FOR_GPUS if name in asked)
    return [*own, *_listed(asked, "gres"), *_listed(asked, "tres-per-task")]


def least_gpus(asked: Mapping[str, str]) -> int:
    """What the options ask for, if the job's tasks all get one node."""
    return _total({"nodes": "1", **asked}, 0, 0) or int(any(requests(asked)))


def most_gpus(asked: Mapping[str, str], cluster: Sequence[Node]) -> int | None:
    """For each task of an array. None if the options do not say, or if only the scheduler can tell."""
    named = _named_hosts(asked)
    total = _total(asked, len(named), len(cluster))
    if not takes_whole_nodes(asked, cluster):
        return total
    # A job that has whole nodes is given all their GPUs, whatever it asked for.
    nodes = _nodes(asked, len(named), len(cluster))
    if "gpus" in asked and "nodes" not in asked and total:
        nodes = max(nodes, math.ceil(total / min((node.gpus for node in cluster if node.gpus), default=total)))
    sizes = sorted((node.gpus for node in cluster if len(named) < nodes or node.name in named), reverse=True)
    return max(sum(sizes[:nodes]), total or 0) if sizes else None


def takes_whole_nodes(asked: Mapping[str, str], cluster: Sequence[Node]) -> bool:
    is_asked = asked.get("exclusive", "user") not in ("user", "mcs", "topo")
    return is_asked or any(node.is_exclusive for node in cluster)


def _total(asked: Mapping[str, str], named: int, known: int) -> int | None:
    nodes, tasks = _nodes(asked, named, known), _most(asked, "ntasks")
    per_task = _most(asked, "gpus-per-task") or sum(_listed(asked, "tres-per-task"))
    per_socket = _most(asked, "gpus-per-socket")
    per_node = max(_most(asked, "gpus-per-node"), sum(_listed(asked, "gres")))
    if "gpus" in asked and _count(asked["gpus"]):
        total = count_of(asked["gpus"])
        return total and max(total, per_node * _most(asked, "nodes"))
    if per_socket and not _most(asked, "sockets-per-node"):
        return None
    # Where several options ask, the job gets enough for each of them.
    if most := max(
        per_task * (tasks or nodes * (_most(asked, "ntasks-per-node") or 1)),
        per_socket * _most(asked, "sockets-per-node") * nodes,
        per_node * nodes,
    ):
        return most
    sharing = _most(asked, "ntasks-per-gpu")
    return math.ceil(tasks / sharing) if tasks and sharing else None


def _nodes(asked: Mapping[str, str], named: int, known: int) -> int:
    """Where nothing keeps tasks together, each may get a node of its own."""
    if stated := _most(asked, "nodes"):
        return max(stated, named)
    needed = math.ceil((_most(asked, "ntasks") or 1) / (_most(asked, "ntasks-per-node") or 1))
    return max(named, min(needed, known or needed))


def _most(asked: Mapping[str, str], name: str) -> int:
    """The largest count in `4`, `a100:4`, `2-4`, `2,4` or `2-8:2`, or else 0."""
    text = asked.get(name, "")
    if name == "nodes":
        return max(map(int, re.findall(r"\d+", text)), default=0)
    return count_of(text) or 0


def _count(request: str) -> int:
    """`gpu` or `a100`, with no count, is one."""
    return 1 if (count := count_of(request)) is None else count


def _listed(asked: Mapping[str, str], name: str) -> list[int]:
    """The GPUs in a list such as `gpu:a100:2,tmp:10G` or `gres/gpu=2`."""
    entries = asked.get(name, "").replace("=", ":").split(",")
    return [_count(entry) for entry in entries if re.match(r"(gres[:/])?gpu(:|$)", entry)]


def _named_hosts(asked: Mapping[str, str]) -> set[str]:
    hosts = asked.get("nodelist", "")
    if path := asked.get("nodefile") or ("/" in hosts and hosts):
        try:
            hosts = re.sub(r"#.*", "", Path(path).read_text(errors="replace"))
        except OSError as error:
            raise SupervisorError(f"The list of nodes in {path} cannot be read: {error.strerror}.") from None
    return host_names(hosts)
