"""The only ways out of a confined command's network: tinyproxy for listed domains, and listed loopback ports."""

import contextlib
import re
import socket
import subprocess
import threading
import time
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from supervisor.work.confinement import messages as say
from supervisor.work.confinement.entry import relay
from supervisor.work.confinement.tools import CannotConfine, Tools

LOOPBACK = ("localhost", "127.0.0.1")
START_SECONDS = 20
_REFUSED = re.compile(r'refused on filtered domain "([\w.-]{1,253})"')


class Network:
    """`sockets` holds a Unix socket for each port that is open inside. An entry is a host, or `host:port`."""

    def __init__(
        self, stack: contextlib.ExitStack, folder: Path, tools: Tools, entries: Iterable[str], env: Mapping[str, str]
    ) -> None:
        self.sockets, self._log = folder / "sockets", folder / "proxy.log"
        self.sockets.mkdir()
        self._refusals = 0
        places = {(host.lower(), int(port or 0)) for host, _, port in (each.partition(":") for each in entries)}
        remote = {(host, port) for host, port in places if host not in LOOPBACK}
        self._port = _start_proxy(stack, folder, tools, _settings(folder, self._log, remote, env))
        # These never go through the proxy, whose filter would open every port of this machine.
        for port in {self._port, *(port for host, port in places - remote if 0 < port < 1 << 16)}:
            listener = stack.enter_context(socket.create_server(f"{self.sockets}/{port}", family=socket.AF_UNIX))
            stack.callback(listener.shutdown, socket.SHUT_RDWR)
            connect = partial(socket.create_connection, ("127.0.0.1", port))
            threading.Thread(target=relay, args=(listener, connect), daemon=True).start()

    def environment(self) -> dict[str, str]:
        proxy = f"http://127.0.0.1:{self._port}"
        upper = {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": ",".join(LOOPBACK)}
        return upper | {name.lower(): value for name, value in upper.items()} | {"NODE_USE_ENV_PROXY": "1"}

    def newly_refused(self) -> list[str]:
        """The domains that were refused since the last call."""
        refused = _REFUSED.findall(self._log.read_text(errors="replace"))
        new, self._refusals = refused[self._refusals :], len(refused)
        return sorted(set(new))


def _settings(folder: Path, log: Path, remote: set[tuple[str, int]], env: Mapping[str, str]) -> list[str]:
    patterns = (host.replace(".", "[.]").replace("*", "[a-z0-9.-]+") for host, _ in remote)
    (folder / "domains").write_text("".join(f"^{pattern}$\n" for pattern in patterns))
    (folder / "refusal.txt").write_text(say.REFUSAL_PAGE)
    log.touch()
    return [
        *("Listen 127.0.0.1", "Timeout 3600", "MaxClients 500", "LogLevel Notice", f'LogFile "{log}"'),
        *(f'Filter "{folder}/domains"', "FilterType ere", "FilterDefaultDeny Yes"),
        f'ErrorFile 403 "{folder}/refusal.txt"',
        *(f"ConnectPort {port}" for port in {443, *(port for _, port in remote if port)}),
        *_upstream(env),
    ]


def _upstream(env: Mapping[str, str]) -> list[str]:
    """A machine that reaches the outside through a proxy of its own goes on doing so."""
    if not (address := env.get("https_proxy") or env.get("HTTPS_PROXY")):
        return []
    proxy = urlsplit(address if "://" in address else f"http://{address}")
    kind = "socks5" if proxy.scheme.startswith("socks5") else "http"
    direct = re.findall(r"[\w.-]+", env.get("no_proxy") or env.get("NO_PROXY") or "")
    names = [each for name in direct if not name[-1].isdigit() for each in (name.strip("."), f".{name.strip('.')}")]
    place = proxy.netloc if proxy.port else f"{proxy.netloc}:80"
    return [f"Upstream {kind} {place}", *(f'Upstream none "{name}"' for name in names)]


def _start_proxy(stack: contextlib.ExitStack, folder: Path, tools: Tools, settings: list[str]) -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port: int = free.getsockname()[1]
    (config := folder / "proxy.conf").write_text("\n".join([f"Port {port}", *settings, ""]))
    # In bubblewrap it can write only its log, and ends with the worker however that ends.
    around = ("--die-with-parent", "--unshare-pid", "--ro-bind", "/", "/", "--bind", folder, folder)
    with open(said := folder / "proxy.out", "wb") as output:
        proxy = subprocess.Popen(
            [tools.bubblewrap, *around, tools.proxy, "-d", "-c", config],
            env={},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    stack.callback(proxy.wait)
    stack.callback(proxy.kill)
    deadline = time.monotonic() + START_SECONDS
    while proxy.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return port
        time.sleep(0.005)
    raise CannotConfine(f"tinyproxy did not start. {said.read_text(errors='replace')}", say.INSTALL)
