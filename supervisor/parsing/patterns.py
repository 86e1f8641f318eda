"""Regular expressions that are compiled when first used. Every command imports them, and most need few."""

import re
from typing import cast


class _Lazy:
    def __init__(self, text: str, flags: int) -> None:
        self._source = text, flags

    def __getattr__(self, name: str) -> object:
        found = self.__dict__[name] = getattr(re.compile(*self._source), name)
        return found


def lazy_pattern(text: str, flags: int = 0) -> re.Pattern[str]:
    """Use it through its methods: functions such as `re.sub` do not take it."""
    return cast("re.Pattern[str]", _Lazy(text, flags))
