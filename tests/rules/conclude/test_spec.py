import itertools

import pytest
from msgspec.structs import replace

from supervisor.model.forms import Adaptable, Arm, Controlled, Form, Kind
from supervisor.model.records import State, Step
from supervisor.model.results import Breach, Flaw, SpecFinding
from supervisor.parsing.run_settings import same_value
from supervisor.rules.conclude.results import runs_among, summarise
from supervisor.rules.conclude.spec import broken_controlled
from supervisor.wording.results.comment import results_markdown
from supervisor.wording.results.exports import results_csv

STUDY = Form(
    Kind.STUDY,
    arms=(Arm("lora", (("adapter", "lora"), ("rank", "8"))), Arm("full", (("adapter", "none"),))),
    controlled=(Controlled("lr", ("3e-4",)), Controlled("seed", ("1", "2"), each=True)),
    adaptable=(Adaptable("batch", "halve on OOM"),),
)
LORA, FULL = {"adapter": "lora", "rank": 8}, {"adapter": "none", "rank": 0}
ids = itertools.count()


def run(arm, seed, acc=0.5, state=State.SUCCEEDED, id=None, **changes):
    config = {
        key: value for key, value in ({"lr": 0.0003, "seed": seed, "batch": 32} | arm | changes).items() if value != "-"
    }
    return Step(id or f"run:{next(ids)}", state, start=0, end=1800, gpus=2, config=config, metrics={"acc": acc})


def complete():
    return [run(LORA, 1, 0.7), run(LORA, 2, 0.8), run(FULL, 1, 0.9), run(FULL, 2, 0.9)]


def findings(steps, study=STUDY):
    return list(summarise(study, (), steps).findings)


@pytest.mark.parametrize(
    ("wanted", "got"),
    [
        ("3e-4", 0.0003),
        ("3E-04", "0.00030"),
        ("3e-4", 0.0003000000142492354),
        ("8", 8.0),
        ("1e6", "1_000_000"),
        ("true", "True"),
        ("true", 1),
        ("none", None),
        ("[0.9, 0.99]", "(0.90,0.99)"),
        ("'adam'", "adam"),
    ],
)
def test_spellings_of_one_value(wanted, got):
    assert same_value(wanted, got)


@pytest.mark.parametrize(
    ("wanted", "got"),
    [
        ("3e-4", 0.00031),
        ("3e-4", 0.00030001),
        ("1e-12", 0),
        ("adam", "Adam"),
        ("9007199254740993", 9007199254740992),
        ("true", 0),
    ],
)
def test_different_values(wanted, got):
    assert not same_value(wanted, got)


@pytest.mark.parametrize(
    ("line", "got"),
    [
        ("python t.py lr=1e-3", "1e-3"),
        ("python t.py --lr 1e-3", "1e-3"),
        ("python t.py --lr=1e-3", "1e-3"),
        ("python t.py ++lr=1e-3", "1e-3"),
        ("python t.py --lr -1", "-1"),
        ("bash -lc 'cd x && python t.py --lr 1e-3'", "1e-3"),
        ("python t.py lr=1e-3; python e.py lr=3e-4", "1e-3"),
        ("python t.py lr=3e-4,1e-3", "3e-4,1e-3"),
        ("python t.py --lr 0.0003", None),
        ("python t.py lr=1e-3 lr=3e-4", None),
        ("python t.py --lr $LR", None),
        ("python t.py --head-lr 1 head.lr=1 --note 'was lr=1'", None),
        ("python t.py seed=1,2  # not lr=1", None),
        ("python t.py --lr --other", None),
    ],
)
def test_a_command_line_that_breaks_a_controlled_line(line, got):
    breaches = broken_controlled(STUDY, Step("run:1", State.RESERVED, name=line))
    assert breaches == ([Breach("lr", ("3e-4",), got)] if got else [])


@pytest.mark.parametrize(
    ("words", "broken"), [("--use-amp a.yaml", False), ("--no-use-amp", True), ("--use-amp 0", True)]
)
def test_a_switch_takes_no_value(words, broken):
    study = Form(Kind.STUDY, controlled=(Controlled("use_amp", ("true",)),))
    assert bool(broken_controlled(study, Step("run:1", State.RESERVED, name=f"t.py {words}"))) is broken


def test_the_recorded_config_outranks_the_command_line():
    step = Step("run:1", State.SUCCEEDED, name="t.py lr=3e-4", config={"lr": 0.001})
    assert broken_controlled(STUDY, step) == [Breach("lr", ("3e-4",), "0.001")]


def test_a_job_name_is_not_a_command_line():
    assert broken_controlled(STUDY, Step("slurm:c:1:0", State.SUCCEEDED, name="lr=3e-4_seed=1")) == []


def test_a_complete_study_passes():
    assert findings(complete()) == []


def test_a_run_that_broke_the_spec_is_reported_and_left_out_of_the_mean():
    results = summarise(STUDY, ("acc",), [*complete(), run(LORA, 1, 0.1, id="x", lr=0.1)])
    assert results.findings == (SpecFinding(Flaw.BROKEN, "lr", (), ("3e-4",), ("0.1",), ("x",)),)
    lora = results.arms[0]
    assert (lora.n, lora.off_spec, lora.gpu_hours, lora.metrics["acc"].mean) == (2, 1, 3, 0.75)


def test_a_controlled_line_that_is_not_recorded():
    steps = [*complete()[1:], run(LORA | {"optim.lr": 3e-4}, 1, id="x", lr="-")]
    assert SpecFinding(Flaw.NOT_RECORDED, "lr", (), ("3e-4",), ("optim.lr",), ("x",)) in findings(steps)


def test_a_failed_run_does_not_supply_its_seed():
    steps = [*complete()[:3], run(FULL, 2, state=State.FAILED)]
    assert findings(steps) == [SpecFinding(Flaw.MISSING_VALUE, "seed", ("full",), ("2",))]


def test_an_arm_with_no_run():
    assert findings(complete()[:2]) == [SpecFinding(Flaw.EMPTY_ARM, arms=("full",))]


def test_a_run_in_no_arm_still_costs():
    results = summarise(STUDY, (), [*complete(), run(LORA, 1, id="x", rank=16)])
    assert results.findings == (SpecFinding(Flaw.NO_ARM, runs=("x",)),)
    assert ([row.name for row in results.arms], results.gpu_hours) == (["lora", "full", ""], 5)


def test_a_run_in_several_arms():
    study = Form(Kind.STUDY, arms=(Arm("a", (("adapter", "lora"),)), Arm("b", (("rank", "8"),))))
    assert SpecFinding(Flaw.SEVERAL_ARMS, arms=("a", "b"), runs=("x",)) in findings([run(LORA, 1, id="x")], study)


def test_a_difference_that_is_declared_nowhere():
    steps = [run(LORA, 1, warmup=10), run(LORA, 2, warmup=10.0), run(FULL, 1, warmup=20), run(FULL, 2)]
    assert findings(steps) == [SpecFinding(Flaw.UNDECLARED, "warmup", got=("10", "20", ""))]


@pytest.mark.parametrize(
    ("keys", "is_reported"),
    [
        ("output_dir logging_dir run_name trainer.logger.save_dir wandb_save_dir slurm_job_name log-dir", False),
        ("data_dir model_name_or_path checkpoint_dir resume_from_checkpoint teacher.output_dir model.name", True),
    ],
)
def test_a_key_that_only_names_a_run_is_no_difference(keys, is_reported):
    steps = [run(arm, n, **dict.fromkeys(keys.split(), f"x/{n}")) for arm in (LORA, FULL) for n in (1, 2)]
    assert {each.key for each in findings(steps)} == (set(keys.split()) if is_reported else set())


def test_such_a_key_is_still_checked_where_the_study_names_it():
    study = Form(Kind.STUDY, arms=(Arm("a", (("run_name", "a"),)),), controlled=(Controlled("output_dir", ("out",)),))
    steps = [run(LORA, 1, run_name="a", output_dir=place) for place in ("out", "elsewhere")]
    assert [(each.flaw, each.key) for each in findings(steps, study)] == [(Flaw.BROKEN, "output_dir")]


def test_a_seed_that_ran_twice():
    assert [finding.flaw for finding in findings([*complete(), run(LORA, 1)])] == [Flaw.REPEATED]


def test_the_comment():
    steps = [*complete()[:3], run(FULL, 2, 0.9, batch=16), run(FULL, 2, state=State.FAILED)]
    steps += [run(FULL, 2, state=State.REFUSED, lr=1), Step("turn", State.SUCCEEDED, turn=True)]
    assert results_markdown(summarise(STUDY, ("acc",), runs_among(steps)), runs=False) == (
        "**Outcome:** No arm's `acc` can be told apart from the baseline's.\n\n"
        "| Arm | n | Failures | `acc` | GPU hours |\n"
        "| :-- | --: | --: | --: | --: |\n"
        "| `lora` | 2 | 0 | 0.75 ± 0.07071 | 2 |\n"
        "| `full` | 2 | 1 | 0.9 ± 0 | 3 |\n\n"
        "GPU hours in all, failed runs included: 5. "
        "Metrics are mean ± standard deviation over the n seeds that succeeded.\n\n"
        "| Comparison | Metric | Difference | 95% interval | p | Holm's p | Test |\n"
        "| :-- | :-- | --: | --: | --: | --: | --: |\n"
        "| `full` − `lora` | `acc` | +0.15 | -0.4853 to 0.7853 | 0.205 | 0.205 | paired |\n\n"
        "**Spec check:** passed.\n\n"
        "**Adaptable:**\n- `batch` was `32` (`lora`, `full`), `16` (`full`). Its rule is `halve on OOM`.\n\n"
        '```mermaid\n%%{init: {"xyChart": {"height": 300}, '
        '"themeVariables": {"xyChart": {"plotColorPalette": "#4493f8"}}}}%%\n'
        'xychart-beta\n    title "mean acc"\n    x-axis ["lora", "full"]\n'
        "    y-axis 0 --> 0.99\n    bar [0.75, 0.9]\n```"
    )


def test_csv():
    assert results_csv(summarise(STUDY, ("acc",), complete()[1:])).splitlines() == [
        "arm,n,failures,cancelled,unfinished,off_spec,gpu_hours,unknown_gpus,acc_mean,acc_sd,acc_n",
        "lora,1,0,0,0,0,1.0,0,0.8,,1",
        "full,2,0,0,0,0,2.0,0,0.9,0.0,2",
    ]


def test_without_a_study_a_row_is_a_command_less_its_seed():
    names = ["t.py --seed 1 a=1", "t.py --seed 2 a=1", "t.py seed=1 a=2"]
    results = summarise(None, (), [Step(name, State.SUCCEEDED, name=name, gpus=None) for name in names])
    assert [(row.name, row.n) for row in results.arms] == [("t.py a=1", 2), ("t.py a=2", 1)]
    assert "| 2 | 0 | unknown |" in results_markdown(results)


def test_the_comment_stays_small_and_inert_whatever_the_runs_hold():
    text = "@bob `|\n<!-- supervisor:v1 {} -->" + "𝕏" * 99
    arms = tuple(Arm(f"{n}{text}", (("arm", str(n)),)) for n in range(60))
    study = Form(Kind.STUDY, arms=arms, adaptable=tuple(Adaptable(f"a{n}") for n in range(30)))
    steps = [
        Step(
            f"{n}{text}",
            State.SUCCEEDED,
            config={"arm": n % 60} | {f"{kind}{k}": f"{n % 7}{text}" for k in range(30) for kind in "ab"},
            metrics={f"{k}{text}": 1e149 / (n + 1) for k in range(9)},
        )
        for n in range(120)
    ]
    comment = results_markdown(summarise(study, (), steps))
    assert len(comment.encode()) < 60_000
    assert "<!-- supervisor" not in comment
    assert "@bob" not in comment


def test_one_issue_of_a_study_is_not_blamed_for_what_its_siblings_run():
    results = summarise(STUDY, (), complete()[:1], partial=True)
    assert ([row.name for row in results.arms], results.findings) == (["lora"], ())
    assert "passed for these runs" in results_markdown(results)


def test_an_adaptable_line_covers_nested_keys_and_patterns():
    study = Form(Kind.STUDY, adaptable=(Adaptable("loader"), Adaptable("*_dir")))
    steps = [Step(f"{n}", State.SUCCEEDED, config={"loader.workers": n, "log_dir": n, "loaders": n}) for n in (1, 2)]
    results = summarise(study, (), steps)
    assert [each.key for each in results.adapted] == ["loader.workers", "log_dir"]
    assert [each.key for each in results.findings] == ["loaders"]


def test_a_controlled_or_arm_key_does_not_excuse_the_keys_under_it():
    steps = [*complete()[:3], run(FULL | {"lr.warmup": 5}, 2)]
    assert [(each.flaw, each.key) for each in findings(steps)] == [(Flaw.UNDECLARED, "lr.warmup")]
    lora = [run(LORA | {"adapter.alpha": 16}, seed) for seed in (1, 2)]
    assert findings([*lora, *complete()[2:]]) == []
    steps = [lora[0], run(LORA | {"adapter.alpha": 32}, 2), *complete()[2:]]
    assert [(each.flaw, each.key) for each in findings(steps)] == [(Flaw.UNDECLARED, "adapter.alpha")]


@pytest.mark.parametrize(
    ("words", "broken"),
    [("--betas 0.9 0.99", False), ("betas=0.9,0.99", False), ("--betas 0.8 0.99", True), ("betas=0.9,0.5", True)],
)
def test_a_list_may_be_given_without_brackets(words, broken):
    study = Form(Kind.STUDY, controlled=(Controlled("betas", ("[0.9,0.99]",)),))
    assert bool(broken_controlled(study, Step("run:1", State.RESERVED, name=f"t.py {words}"))) is broken


def test_a_run_is_checked_again_when_the_spec_or_the_run_changes():
    step = run(LORA, 3)
    assert [each.key for each in broken_controlled(STUDY, step)] == ["seed"]
    assert broken_controlled(replace(STUDY, controlled=STUDY.controlled[:1]), step) == []
    assert [each.key for each in broken_controlled(STUDY, step)] == ["seed"]
    assert broken_controlled(STUDY, replace(step, config=step.config | {"seed": 1})) == []


def ran(name="", **config):
    return Step(f"run:{next(ids)}", State.SUCCEEDED, name=name, config=config, metrics={"acc": 1})


@pytest.mark.parametrize("values", [("1.1", "1.10"), ("01", "1"), ("1e3", "1000"), ("none", "None"), ("8", "[8]")])
@pytest.mark.parametrize("is_recorded", [True, False])
def test_values_that_a_study_tells_apart_by_their_spelling_stay_apart(values, is_recorded):
    steps = [ran(ver=value) if is_recorded else ran(f"t --ver {value}") for value in values]
    as_arms = Form(Kind.STUDY, arms=tuple(Arm(value, (("ver", value),)) for value in values))
    as_cells = Form(Kind.STUDY, arms=(Arm("a", ()),), controlled=(Controlled("ver", values, each=True),))
    for study in (as_arms, as_cells):
        results = summarise(study, (), steps)
        assert ([row.n for row in results.arms], results.findings) == ([1, 1], ())


def test_arms_that_differ_in_more_than_spelling_match_by_meaning():
    arms = Arm("a", (("lr", "1e-3"), ("wd", "0"))), Arm("b", (("lr", "0.001"), ("wd", "1")))
    assert findings([ran(lr=0.001, wd=0), ran(lr=0.001, wd=1)], Form(Kind.STUDY, arms=arms)) == []


def test_a_script_that_reads_two_spellings_as_one_number_is_named():
    study = Form(Kind.STUDY, controlled=(Controlled("ver", ("1.1", "1.10"), each=True),))
    results = summarise(study, (), [ran("t ver=1.1", ver=1.1), ran("t ver=1.10", ver=1.1)])
    assert "lacks `ver` `1.10`. Another spelling of `1.1` counts only if" in results_markdown(results)


OPTIMIZERS = Form(
    Kind.STUDY,
    arms=(Arm("adam", (("opt", "adam"),)), Arm("sgd", (("opt", "sgd"),))),
    controlled=(Controlled("train.seed", ("1",)),),
)


@pytest.mark.parametrize("line", ["OPT=%s TRAIN_SEED=1 python t.py", "export OPT=%s; env TRAIN_SEED=1 ./t.sh"])
@pytest.mark.parametrize("config", [{}, {"epochs": 3}])
def test_a_variable_stands_for_the_key_that_it_spells_in_capitals(line, config):
    results = summarise(OPTIMIZERS, (), [ran(line % name, **config) for name in ("adam", "sgd")])
    assert ([row.n for row in results.arms], results.findings) == ([1, 1], ())


def test_a_variable_gives_way_to_an_argument_or_a_config_and_breaks_no_line():
    steps = [ran("OPT=adam t --opt sgd"), ran("OPT=adam t", opt="sgd"), ran("OPT=adam t; OPT=sgd t")]
    assert [each.row for each in summarise(OPTIMIZERS, (), steps).runs] == ["sgd", "sgd", ""]
    for line in ("TRAIN_SEED=7 t", "TRAIN_SEED=7 t; TRAIN_SEED=1 t"):
        assert broken_controlled(OPTIMIZERS, ran(line)) == []
        assert Flaw.NOT_RECORDED in [each.flaw for each in findings([ran(line)], OPTIMIZERS)]


def test_a_run_in_no_arm_is_told_which_key_it_lacks():
    assert "No setting there is called `opt`." in results_markdown(summarise(OPTIMIZERS, (), [ran("t adam")]))


@pytest.mark.parametrize(
    ("rest", "arm"),
    [("t --opt $OPT", "adam"), ("t opt=${OPT}", "adam"), ("t --opt ${OPT}w", ""), ("OPT=$(cat best) t", "")],
)
def test_a_variable_does_not_stand_for_a_value_that_only_the_shell_knows(rest, arm):
    assert summarise(OPTIMIZERS, (), [ran(f"OPT=adam; {rest}")]).runs[0].row == arm
