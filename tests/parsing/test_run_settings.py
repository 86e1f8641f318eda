import shlex

import pytest

from supervisor.model.forms import Controlled
from supervisor.parsing.run_settings import command_settings, commands, listed_as, same_value


@pytest.mark.parametrize(
    ("wanted", "got", "is_same"),
    [
        ("30,60", "[30, 60]", True),
        ("[30,60]", "30,60", True),
        ("1e-3", "[0.001]", True),
        ("(128,)", 128, True),
        ("30", "[30,60]", False),
        ("30,60", "[60,30]", False),
        ("[1,2]", "[[1,2]]", False),
        ("1,000", "1,0", False),
    ],
)
def test_a_list_is_the_same_with_or_without_its_brackets(wanted, got, is_same):
    assert same_value(wanted, got) is is_same
    assert listed_as(Controlled("key", (wanted,)), got) == (wanted if is_same else None)


@pytest.mark.parametrize(
    ("sweep", "values"),
    [
        ("range(1,3)", "1,2"),
        ("range(3)", "0,1,2"),
        ("range(0, 10, step=5)", "0,5"),
        ("range(stop=3,start=1)", "1,2"),
        ("range(0.1,0.3,0.1)", "0.1,0.2"),
        ("range(3,1,-1)", "3,2"),
        ("choice(1,2)", "1,2"),
        ("sort(range(1,3),reverse=true)", "1,2"),
        ("shuffle(1,2)", "1,2"),
        ("tag(log,choice(1,2))", "1,2"),
        ("int(1.5,2)", "1,2"),
        ("[1,2],[3,4]", "[1,2],[3,4]"),
        ("(0.9,0.99)", "(0.9,0.99)"),
        ("", ""),
        ("glob(*)", None),
        ("interval(0,1)", None),
        ("range(1,2,0)", None),
    ],
)
def test_a_hydra_sweep_is_read_as_its_values(sweep, values):
    (settings,) = command_settings(shlex.join(["python", "t.py", "-m", f"seed={sweep}"]))
    assert settings.get("seed") == values


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("cd .\nV=0,1 t", [["cd", "."], ["V=0,1", "t"]]),
        ("a # it's first\nb#c", [["a"], ["b#c"]]),
        ("t \\\n  x=1 y=\\\n2", [["t", "x=1", "y=2"]]),
        ("t 'a\nb' ';' \\; '#' ''", [["t", "a\nb", ";", ";", "#", ""]]),
        ("sh -c 'a\nb'", [["a"], ["b"], ["sh", "-c"]]),
        ('t "a \\"b\\" \\n"', [["t", 'a "b" \\n']]),
        ("t x=1>log 2>&1 '3'>more &>all y=2", [["t", "x=1", ">log", "2>&1", "3", ">more", "&>all", "y=2"]]),
        ("(a; t $(b c) x=1)|d", [["(a"], ["t", "$(b", "c)", "x=1", ")"], ["d"]]),
        ("echo it's; t", [["echo", "it's"], ["t"]]),
    ],
)
def test_a_line_is_split_as_the_shell_splits_it(line, words):
    assert list(commands(line)) == words


@pytest.mark.parametrize(
    ("line", "settings"),
    [
        ("t --lr 1 --run_name lr=1_seed=2", {"lr": "1", "run_name": "lr=1_seed=2"}),
        ("t --lr 1 --output-dir lr=1/a", {"lr": "1", "output_dir": "lr=1/a"}),
        ("t --lr 1 --wandb lr=1,seed=2", {"lr": "1", "wandb": "lr=1,seed=2"}),
        ("t --multirun lr=1,2", {"lr": "1,2"}),
        ("t --cfg-options lr=2", {"lr": "2"}),
        ("t --use-tags --lr=2", {"lr": "2"}),
        ("(cd . && t lr=1)", {"lr": "1"}),
        ("(t lr=1 --quiet)", {"lr": "1"}),
        ("t lr=1>log", {"lr": "1"}),
        ("t --bos '<s>' --quiet >log", {"bos": "<s>"}),
        ("seq 2 | xargs -I{} t --seed {} --lr 1", {"lr": "1"}),
        ("bash train.sh -c base.yaml --lr 0.5", {"lr": "0.5"}),
        ("bash in_env.sh bash -o pipefail -c 't --lr 0.5'", {"lr": "0.5"}),
        ("seq 2 | xargs -I % sh -c 't --seed % --lr 1'", {"lr": "1"}),
        ("parallel t --seed {1} --lr 1 ::: 1 2", {"lr": "1"}),
        ("t +experiment=x model@net=big", {"experiment": "x", "model@net": "big"}),
        ("t hooks={}", {"hooks": "{}"}),
    ],
)
def test_a_setting_is_what_the_program_is_given(line, settings):
    assert {key: value for each in command_settings(line) for key, value in each.items()} == settings
