"""Python before 3.11.5, which Debian 12 ships, mismatches a possessive repeat of a group (CPython gh-106052)."""

import re
from pathlib import Path

import pytest

import supervisor
from supervisor.parsing import commands, fingerprint, pleasantries
from supervisor.parsing.patterns import lazy_pattern


def test_no_group_is_repeated_possessively():
    """Write `(?>(?:x)*)` instead."""
    files = Path(supervisor.__file__).parent.rglob("*.py")
    assert [file.name for file in files if re.search(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+", file.read_text("utf-8"))] == []


@pytest.mark.parametrize("module", [commands, fingerprint, pleasantries])
def test_every_pattern_that_waits_for_its_first_use_compiles(module):
    lazy = [each for each in vars(module).values() if type(each) is type(lazy_pattern(""))]
    assert lazy
    assert all(each.pattern for each in lazy)


def test_a_lazy_pattern_keeps_its_flags_and_is_not_compiled_before_it_is_used():
    broken = lazy_pattern("(")
    with pytest.raises(re.error):
        broken.match("")
    assert lazy_pattern("a+", re.IGNORECASE).findall("aA b A") == ["aA", "A"]
