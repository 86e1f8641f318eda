"""Turning a file's bytes into text."""

import chardet

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")


def decode(data: bytes, usual: str = "cp1252", errors: str = "replace") -> str:
    """Unicode, or else `usual`. No other code page is guessed at, because a run's id can be a hash of its name."""
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=(*_UNICODE, usual), no_match_encoding=usual)
    # chardet names no encoding for what it takes to be binary, such as a log that a crash has padded with NULs.
    return data.decode(found["encoding"] or usual, errors)
