"""This install of the project as a wheel. It needs no build tool or network, and holds no date or path."""

import base64
import hashlib
import io
import zipfile
from typing import Any

from supervisor.scaffold.source import PACKAGE, PROJECT_FILES, package_files, project_file, project_table

# No workflow needs these, and pre-commit refuses a new file of more than 500 kB.
_LEFT_OUT = ("sandbox/", "demo/")
_WHEEL = "Wheel-Version: 1.0\nGenerator: gh-supervisor\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def contents() -> tuple[str, dict[str, bytes]]:
    """The wheel's file name and its members. An install of that wheel builds an identical one."""
    project = project_table()
    stem = f"gh_supervisor-{project['version']}"
    info = f"{stem}.dist-info"
    scripts = "".join(f"{name} = {target}\n" for name, target in project["scripts"].items())
    files = {name: text for name, text in package_files(PACKAGE).items() if not name.startswith(_LEFT_OUT)}
    texts = {
        **{f"supervisor/{name}": text for name, text in files.items()},
        **{f"{info}/extra_metadata/{name}": project_file(name) for name in PROJECT_FILES},
        f"{info}/METADATA": _metadata(project),
        f"{info}/WHEEL": _WHEEL,
        f"{info}/entry_points.txt": f"[console_scripts]\n{scripts}",
    }
    members = {name: texts[name].encode(errors="surrogateescape") for name in sorted(texts, key=_package_first)}
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in members.items()]
    members[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    return f"{stem}-py3-none-any.whl", members


def _package_first(name: str) -> tuple[bool, str]:
    return not name.startswith("supervisor/"), name


def _metadata(project: dict[str, Any]) -> str:
    lines = [
        "Metadata-Version: 2.4",
        f"Name: {project['name']}",
        f"Version: {project['version']}",
        f"Summary: {project['description']}",
        f"License-Expression: {project['license']}",
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {requirement}" for requirement in project["dependencies"]),
    ]
    return "\n".join(lines) + "\n"


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()


def zipped(members: dict[str, bytes], compression: int) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o100644 << 16  # a plain Unix file, wherever this runs
            archive.writestr(entry, data, compression)
    return buffer.getvalue()


def unzipped(data: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
