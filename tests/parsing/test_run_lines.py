import subprocess

import pytest

from supervisor.model.amounts import Amounts
from supervisor.model.errors import Unreadable
from supervisor.model.forms import Kind
from supervisor.parsing.fields import form_of, metric_names
from supervisor.parsing.run_lines import Grid, RunLine, parse_run_line

STUDY = {"Arms": "lora: adapter=lora rank=8\nfull: adapter=none", "Controlled": "lr=3e-4\nseed in 1,2"}


def expand(line, **study):
    return list(Grid(form_of(Kind.STUDY, STUDY | study)).expand(line))


def test_a_line_stands_for_each_arm_and_each_seed():
    assert expand("t {arm} seed={seed} lr={lr} out={adapter}/{seed}") == [
        "t adapter=lora rank=8 seed=1 lr=3e-4 out=lora/1",
        "t adapter=none seed=1 lr=3e-4 out=none/1",
        "t adapter=lora rank=8 seed=2 lr=3e-4 out=lora/2",
        "t adapter=none seed=2 lr=3e-4 out=none/2",
    ]


@pytest.mark.parametrize(
    "line",
    ["t ${seed} ${arm}", "t {1,2} {1..3} {other}", "find -exec t {} +", "awk '{print}'", r"t \{seed}", "{{seed}}"],
)
def test_other_braces_stay_the_shells(line):
    assert expand(line) == [line]


def test_an_arm_that_is_written_as_options_is_passed_as_options():
    assert expand("t {arm}", Arms="a: --batch-size=8 mode=x") == ["t --batch-size=8 mode=x"]


@pytest.mark.parametrize(
    "line",
    [
        "printf '%s\\n' {arm}",
        "printf '%s\\n' note={note}",
        "printf '%s\\n' 'note={note}'",
        "printf '%s\\n' \"note={note}\"",
        "sh -c 'printf \"%s\\n\" {arm}'",
        "sh -c \"printf '%s\\n' {arm}\"",
    ],
)
def test_a_value_reaches_the_program_as_the_study_states_it(line):
    (command,) = expand(line, Arms='a: note="it\'s $HOME; (1, 2)"')
    assert subprocess.check_output(["sh", "-c", command], text=True) == "note=it's $HOME; (1, 2)\n"


def test_an_arm_in_hydras_words_is_passed_in_them():
    arms = "a: +experiment=x ++lr=1,+b=2 model@net=big\nb: lr=2"
    assert expand("t {arm}", Arms=arms) == ["t +experiment=x ++lr=1 +b=2 model@net=big", "t lr=2"]
    assert form_of(Kind.STUDY, {"Arms": arms}).arms[0].settings[0] == ("experiment", "x")


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        ("P=run; echo $P{seed}", "run1"),
        ('P=run; echo "$P{seed}" $P{other}', "run1 run{other}"),
        ("P=run sh -c 'echo $P{seed}'", "run1"),
        (r"echo \$P{seed}", "$P1"),
        ("echo {seed}>&1", "1"),
    ],
)
def test_a_value_does_not_join_the_shells_words_around_it(line, printed):
    assert subprocess.check_output(["sh", "-c", expand(line)[0]], text=True) == printed + "\n"


def test_a_key_that_one_arm_lacks_is_an_error():
    with pytest.raises(Unreadable, match='the arm "full" has no value'):
        expand("t rank={rank}")


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("python t.py --gpus 4 -- x", RunLine("python t.py --gpus 4 -- x")),
        ("--gpus 4 -- python t.py 'a  b'", RunLine("python t.py 'a  b'", 4)),
        ("--gpus=0 --estimate '1h 30m' python t.py", RunLine("python t.py", 0, Amounts(seconds=5400))),
        ("-- t", RunLine("t")),
        ("supervisor run --issue 3 --hard-limit -- t", RunLine("t", hard_limit=True)),
        ("--sbatch '-p gpu' --metrics out.json -- t", RunLine("t", sbatch=("-p", "gpu"), metrics=("out.json",))),
    ],
)
def test_a_line_may_start_with_the_launchers_options(text, line):
    assert parse_run_line(text) == line


@pytest.mark.parametrize(
    "text", ["--gpus four -- t", "--gpus -1 -- t", "--gpu 4 -- t", "--gpus 4 --", "--estimate 2 t"]
)
def test_options_that_cannot_be_read(text):
    with pytest.raises(Unreadable):
        parse_run_line(text)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("acc loss", ("acc", "loss")),
        ("acc, loss\tf1  # the main one\nacc", ("acc", "loss", "f1")),
        ('`top 1` "top 5" f1', ("top 1", "top 5", "f1")),
        ("val loss, acc", ("val loss", "acc")),
    ],
)
def test_report_names_metrics_between_commas_or_spaces(text, names):
    assert metric_names(text, recorded={"val loss"}) == names


@pytest.mark.parametrize("value", ["a,b", "x=1"])
def test_a_value_can_keep_a_pair_of_quotes_for_hydra(value):
    study = {"Arms": f"""a: name="'{value}'\"""", "Controlled": f'tag="{value}"'}
    (command,) = expand("""echo {arm} tag="'{tag}'\"""", **study)
    assert subprocess.check_output(["sh", "-c", command], text=True) == f"name='{value}' tag='{value}'\n"
