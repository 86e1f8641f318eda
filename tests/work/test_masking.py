"""What a text loses of lines that GitHub does not have."""

import pytest

from supervisor.work.masking import Masking, spaced

PUBLIC = spaced("The admin keeps a correct password. A horse is not a battery. sha=ab4711cd\nreturn  total(a,\n b)")


@pytest.mark.parametrize(
    ("line", "text", "posted"),
    [
        ('password = "hunter2"', "I removed hunter2.", "I removed [withheld]."),
        ('password = "hunter2"', 'The password was "HUNTER2".', 'The password was "[withheld]".'),
        ("pin: 4711", "It was 4711", "It was [withheld]"),
        ('key = "q"', "Drop q now", "Drop [withheld] now"),
        ('key = "p@ss!w0rd#"', "Was p@ss!w0rd# real?", "Was [withheld] real?"),
        ('key = "admin!"', "The admin chose admin! once", "The admin chose [withheld] once"),
        ('key = "$%^&"', "It was $%^& before", "It was [withheld] before"),
        ("key: correct horse battery", "It was correct horse\nbattery.", "It was [withheld]."),
        ("mysql -phunter2", "It was hunter2", "It was [withheld]"),
        ("key = hunter2", "Run -phunter2", "Run -[withheld]"),
        ("key = made0up1key2for3this", "made0up1ke and y2for3this", "[withheld] and [withheld]"),
        ("key = hunter2", "\x1b[31mhun\u200bter2\x1b[0m", "[withheld]"),
        ("key = 秘密abc", "已删除秘密abc了", "已删除[withheld]了"),
        ("return total( a,b )  # unused", "Now `return total(a, b)`.", "Now `return total(a, b)`."),
    ],
)
def test_a_text_loses_what_only_a_private_line_has(line, text, posted):
    assert Masking(line, lambda: PUBLIC).masked(text) == posted
