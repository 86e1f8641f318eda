"""What `supervisor doctor` reports: findings, and the level that they add up to."""

from enum import StrEnum

from msgspec import Struct


class Level(StrEnum):
    ADVISORY = "advisory"
    ENFORCED = "enforced"
    SEALED = "sealed"


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"
    UNVERIFIED = "unverified"


class Finding(Struct, frozen=True):
    name: str
    status: Health
    detail: str
    fix: str = ""


class Diagnosis(Struct, frozen=True):
    repo: str
    level: Level
    next_step: str
    checks: list[Finding]
    workflow_missing: bool


# The findings that must be `ok` for each level, beyond those of the level below.
NEEDS = {Level.ENFORCED: ("config", "agents", "ruleset", "bypass"), Level.SEALED: ("app", "environment", "key")}
