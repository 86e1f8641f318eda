import pytest

from supervisor.parsing.encoding import decode

TEXTS = ["", "é", "a,é\n", "a,é\n\n", "\x1b[1mÃ\x1b[0m,3\n", "€5 – “x”", "# coding: latin-1\né", "a,1\n" * 2000 + "ö"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_text_reads_back_as_it_was_saved(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_needs_no_byte_order_mark(encoding):
    assert decode("name,hours\n学習,1\n".encode(encoding)) == "name,hours\n学習,1\n"


@pytest.mark.parametrize("text", ["café", "€5 – “x”\n", "a,1\n" * 60000 + "ö\n", "\x1b[1mé\x1b[0m"], ids=range(4))
def test_what_is_not_unicode_is_windows_1252(text):
    assert decode(text.encode("cp1252")) == text


def test_text_that_a_crash_padded_with_nuls_still_reads():
    text = "name,hours\ncafé,1\n" + "\0" * 64
    assert decode(text.encode("cp1252")) == text
