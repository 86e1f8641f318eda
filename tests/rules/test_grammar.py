"""Which release a comment was written under, where one second decides."""

import pytest

from supervisor.model.commands import GRAMMAR
from supervisor.model.records import Card
from tests.rules.posted import heard, ours, published, said, shown


@pytest.mark.parametrize(
    ("grammar", "at", "reply"),
    [
        (GRAMMAR, 19, "merge"),
        (GRAMMAR, 20, "refused: before_upgrade"),
        (0, 20, "refused: before_upgrade"),
        (0, 21, ""),
    ],
)
def test_new_words_in_the_second_of_a_card_are_asked_for_again(grammar, at, reply):
    task = published(ours(Card(grammar=grammar), at, place=15), grammar=0)
    assert heard(task, shown(said("LGTM, merge it", 20, thread=2))) == reply
