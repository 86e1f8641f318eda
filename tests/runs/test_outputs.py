"""Scripts that know nothing of the supervisor. `tests/integration/test_training.py` has the real tools."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from supervisor.model.forms import Arm, Controlled, Form, Kind
from supervisor.model.records import LAUNCHED
from supervisor.model.run_config import RunsConfig
from supervisor.runs import identity, notes, run_folder
from supervisor.runs.outputs import CONFIG_BYTES, fitting
from supervisor.runs.ownership import Ownership, Trail
from supervisor.runs.reading import read_outputs
from supervisor.runs.trackers.data_files import read_values
from tests.lab import CONFIG

WRITERS = Path(__file__).parents[1] / "fixtures" / "trainers"
SCRIPT = """
import argparse, json, os, time
parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=3e-4)
parser.add_argument("--arm", default="a")
parser.add_argument("--out", default="result.json")
parser.add_argument("--config")
parser.add_argument("--sleep", type=float)
args = parser.parse_args()
time.sleep(args.sleep or 0)
os.makedirs(os.path.dirname(args.out) or ".", exist_ok=True)
json.dump({"acc": args.lr * 2}, open(args.out, "w"))
"""
NUMPY = """
val.acc: !!python/object/apply:numpy.%s.multiarray.scalar
- !!python/object/apply:numpy.dtype
  args: [%s, false, true]
  state: !!python/tuple [3, <, null, null, null, -1, -1, 0]
- !!binary %s
"""


class Launch:
    """A run's folder and its commands, with no GitHub."""

    def __init__(self, name, command="true", study=None, **wanted):
        self.folder, self.command = Path("..", "runs", name).resolve(), command
        self.folder.mkdir(parents=True)
        assert run_folder.prepare(self.folder, command, RunsConfig(**wanted), dirty=False, study=study) == []
        self.start = time.time()
        notes.add_note(self.folder, "start")

    def run(self, **env):
        env = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", **env}
        env["MLFLOW_RUN_CONTEXT"] = json.dumps({identity.LAUNCH_TAG: LAUNCHED + self.folder.name})
        subprocess.run(self.command, shell=True, check=True, env=env | run_folder.variables(self.folder, True, env))
        return self

    def end(self):
        notes.add_note(self.folder, "end")
        (found,) = read_outputs(Ownership(Trail(self.folder), self.start, time.time(), succeeded=True))
        return found


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    Path("t.py").write_text(SCRIPT)


def test_an_argparse_script_has_its_defaults_recorded_but_not_where_it_wrote(project):
    found = Launch("1", "python t.py --arm b --out out/b.json", metrics=("out/{arm}.json",)).run().end()
    assert found.config == {"lr": 3e-4, "arm": "b"}
    assert found.metrics == {"acc": 6e-4}


def test_a_label_that_the_study_names_is_recorded(project):
    study = Form(Kind.STUDY, arms=(Arm("a", (("output-dir", "out"), ("out", "b.json"))),))
    found = Launch("1", f"cp -R {WRITERS}/transformers/files/. .", study).run().end()
    assert found.config.keys() & {"output_dir", "local_rank"} == {"output_dir"}
    assert Launch("2", "python t.py --out b.json", study).run().end().config["out"] == "b.json"


def test_hydras_own_arguments_are_no_settings_wherever_it_is_installed(project):
    Path("lib/hydra").mkdir(parents=True)
    Path("lib/hydra/main.py").write_text(SCRIPT)
    assert Launch("1", "python -c 'import hydra.main'").run(PYTHONPATH="lib").end().config == {}


def test_defaults_are_not_believed_of_a_script_that_also_takes_a_file_of_settings(project):
    assert Launch("1", "python t.py --arm b --config c.yaml").run().end().config == {"arm": "b", "config": "c.yaml"}


def test_two_scripts_that_differ_on_a_setting_record_neither_value(project):
    shutil.copy("t.py", "eval.py")
    found = Launch("1", "python t.py --lr 0.5 && python eval.py").run().end()
    assert "lr" not in found.config
    assert "differ on them: lr" in found.warnings[0]


def parsing(*lines):
    start = "import argparse, enum, os, pathlib\np = argparse.ArgumentParser()\nadd = p.add_argument\n"
    Path("t.py").write_text(start + "\n".join(lines))


def holding(**values):
    return Form(Kind.STUDY, controlled=tuple(Controlled(key, (value,)) for key, value in values.items()))


def test_two_calls_of_one_script_that_differ_on_a_setting_record_neither_value(project):
    assert "lr" not in Launch("1", "python t.py --lr 1 && python t.py --lr 2").run().end().config


def test_a_script_that_parses_again_for_its_defaults_keeps_what_it_was_given(project):
    parsing("add('--seed', type=int, default=0)", "p.parse_args()", "p.parse_args([])")
    assert Launch("1", "python t.py --seed 1").run().end().config == {"seed": 1}


def test_the_defaults_of_one_subcommand_do_not_replace_what_another_was_given(project):
    parsing(
        "commands = p.add_subparsers()",
        "for name in ('train', 'test'): commands.add_parser(name).add_argument('--lr', type=float, default=0.1)",
        "p.parse_args()",
    )
    line = "python t.py train --lr 2 && python t.py test"
    assert Launch("1", line, holding(lr="2")).run().end().config == {"lr": 2, "lr (default of t.py test)": 0.1}
    assert "lr" not in Launch("2", "python t.py test || python t.py train --lr 2", holding(lr="2")).run().end().config


@pytest.mark.parametrize("line", ["python t.py || python t.py --lr 2", "python t.py --lr 2 && python t.py"])
def test_each_call_of_one_script_is_held_to_the_spec(project, line):
    assert Launch("1", line, holding(lr="2")).run().end().config["lr"] == 3e-4


def test_a_process_that_is_given_one_value_and_then_another_is_held_to_both(project):
    parsing("add('--seed', type=int)", "p.parse_args(['--seed=7'])", "p.parse_args(['--seed=1'])")
    assert Launch("1", "python t.py", holding(seed="1")).run().end().config == {"seed": 7}


@pytest.mark.parametrize(
    ("converter", "typed", "recorded"),
    [
        ("pathlib.Path", "./data/", "./data/"),
        ("os.path.abspath", "data", "data"),
        ("str.lower", "Adam", "Adam"),
        ("enum.IntEnum('Optimizer', 'adam sgd').__getitem__", "sgd", "sgd"),
        ("open", "t.py", "t.py"),
        ("bool", "False", True),
    ],
)
def test_a_setting_of_the_studys_is_recorded_as_typed_unless_it_became_plain_data(project, converter, typed, recorded):
    parsing(f"add('--x', type={converter})", f"add('--y', type={converter})", "p.parse_args()")
    found = Launch("1", f"python t.py --x {typed} --y={typed}", holding(x=typed, y=typed)).run().end()
    assert found.config == {"x": recorded, "y": recorded}


def test_a_rank_is_recorded_only_if_the_study_names_it(project):
    parsing("add('--rank', type=int, default=4)", "p.parse_args()")
    assert Launch("1", "python t.py").run().end().config == {}
    assert Launch("2", "python t.py", holding(rank="8")).run().end().config == {"rank": 4}


def test_a_key_in_a_path_may_be_spelled_as_the_script_spells_it(project):
    for name, folder in enumerate(("1e-3", "0.001")):
        launch = Launch(str(name), f"python t.py --lr 1e-3 --out {folder}/m.json", metrics=("{lr}/m.json",))
        assert launch.run().end().metrics == {"acc": 2e-3}


def test_the_name_of_any_file_that_the_run_wrote_is_no_setting(project):
    assert "out" not in Launch("1", "python t.py --sleep 0.05 --out model.pt").run().end().config


def test_switches_lists_and_short_options_replace_the_values_of_a_config_file(project):
    Path("base.yaml").write_text("{amp: false, aug: true, layers: [1, 2], batch: 4, seed: 5}")
    parsing("add('-b', '--batch', type=int)", "add('--seed', default=0)", "p.parse_known_args()")
    launch = Launch("1", "python t.py --amp --no-aug --layers 3 4 -b 8", config=("base.yaml",))
    assert launch.run().end().config == {"amp": "true", "aug": "false", "layers": "[3,4]", "batch": 8, "seed": 5}


def test_the_rows_that_earlier_runs_appended_to_a_file_are_not_this_runs(project):
    Path("all.csv").write_text("model,acc,loss\na,0.1,7\n")
    assert Launch("1", "echo b,0.5, >>all.csv", metrics=("all.csv",)).run().end().metrics == {"acc": 0.5}
    rewrites = Launch("2", r"printf 'model,acc\nfirst,0.25\nsecond,0.75\nthird,1\n' >all.csv", metrics=("all.csv",))
    assert rewrites.run().end().metrics == {"first/acc": 0.25, "second/acc": 0.75, "third/acc": 1}


@pytest.mark.parametrize(
    ("first_rows", "metrics"),
    [(r"'split,acc\ntrain,1\n'", {"train/acc": 1, "test/acc": 0.5}), ("open('m.csv').read()", {"acc": 0.5})],
)
def test_rows_that_a_rerun_writes_again_are_its_own_unless_it_read_them(project, first_rows, metrics):
    Path("m.csv").write_text("split,acc\ntrain,1\n")
    Path("t.py").write_text(f"rows = {first_rows}\nopen('m.csv', 'w').write(rows + 'test,0.5')")
    assert Launch("1", "python t.py", metrics=("m.csv",)).run().end().metrics == metrics


def test_a_default_off_the_spec_is_kept_when_a_config_is_cut_to_size():
    config = {f"key{number}": 1 for number in range(5000)} | {"seed (default of train.py)": 42}
    assert "seed (default of train.py)" in fitting(config, CONFIG_BYTES, ["seed"])


@pytest.mark.parametrize(
    "line", ["cd a/b && %s", "(cd a; cd b; %s)", "bash -c 'pushd a/b && %s'", "cd -- a/b && %s", "env -C a/b %s"]
)
def test_stated_paths_and_what_a_run_saves_follow_a_change_of_directory(project, line):
    Path("a/b").mkdir(parents=True)
    Path("a/b/base.yaml").write_text("depth: 4")
    line %= "python ../../t.py --sleep 0.05 --out m.pt"
    found = Launch("1", line, metrics=("m.pt",)).run().end()
    assert (found.metrics, "out" in found.config) == ({"acc": 6e-4}, False)
    assert Launch("2", line, config=("base.yaml",)).run().end().config == {"depth": 4}


def test_a_directory_that_only_the_shell_knows_is_followed_for_what_python_writes(project):
    Path("a").mkdir()
    assert Launch("1", "cd $D && python ../t.py", metrics=("result.json",)).run(D="a").end().metrics == {"acc": 6e-4}


def test_a_config_file_that_is_on_both_sides_of_a_cd_is_not_guessed(project):
    Path("a").mkdir()
    Path("base.yaml").write_text("depth: 2")
    Path("a/base.yaml").write_text("depth: 4")
    time.sleep(0.05)  # or the run may have written them
    found = Launch("1", "cd a && true", config=("base.yaml",)).run().end()
    assert (found.config, "could be" in found.warnings[0]) == ({}, True)
    assert Launch("2", "cd a && true", config=("a/base.yaml",)).run().end().config == {"depth": 4}


def test_the_interpreters_own_sitecustomize_still_runs(project):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("open('ran', 'w')")
    assert Launch("1", "python t.py").run(PYTHONPATH="site").end().config["arm"] == "a"
    assert Path("ran").exists()


@pytest.mark.parametrize("write", ["python t.py --lr {0} --out out/{0}.json", "echo '{{\"acc\": {1}}}' > out/{0}.json"])
def test_runs_side_by_side_each_get_their_own_file(project, write):
    Path("out").mkdir()
    launches = [Launch(str(lr), write.format(lr, 2 * lr), metrics=("out/*.json",)) for lr in (1, 2, 3)]
    for launch in launches:
        launch.run()
    assert [launch.end().metrics for launch in launches] == [{"acc": 2}, {"acc": 4}, {"acc": 6}]


@pytest.mark.parametrize("command", ["python t.py", "python -E t.py"])
def test_a_file_that_two_runs_wrote_is_neithers(project, command):
    launches = [Launch(name, command, metrics=("result.json",)) for name in "12"]
    for launch in launches:
        launch.run()
    for found in (launch.end() for launch in launches):
        assert found.metrics == {}
        assert "another run may have written it" in found.warnings[0]


def test_runs_in_turn_may_use_one_file_and_an_earlier_runs_file_is_not_taken(project):
    for lr in (1, 2):
        assert Launch(str(lr), f"python t.py --lr {lr}", metrics=("result.json",)).run().end().metrics == {
            "acc": 2 * lr
        }
    time.sleep(0.05)
    assert Launch("3", metrics=("result.json",)).run().end().metrics == {}


def test_a_tools_file_that_another_run_wrote_meanwhile_is_not_taken(project):
    idle, busy = Launch("1"), Launch("2", "python -c \"open('metrics.csv', 'w').write('acc\\n0.5')\"").run()
    assert idle.end().metrics == {}
    assert busy.end().metrics == {"acc": 0.5}


def test_a_config_file_that_is_an_input_counts_as_it_was_at_the_start_under_the_command_line(project):
    Path("base.yaml").write_text("lr: 0.1\nmodel: {depth: 4}")
    launch = Launch("1", "python t.py --lr 0.5", config=("base.yaml",)).run()
    Path("base.yaml").write_text("lr: 0.1\nmodel: {depth: 99}")
    assert launch.end().config == {"lr": "0.5", "model.depth": 4}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.json", '\ufeff{"val": {"acc": 0.5}}'),
        ("m.json", '[{"val.acc": 0.1}, {"val.acc": 0.5}]'),
        ("m.jsonl", '{"val.acc": 0.1}\r\n\r\n{"val.acc": 0.5}\r\n'),
        ("m.yml", "val: !!python/object:argparse.Namespace\n  acc: 0.5\n"),
        ("m.csv", "val.acc,\n0.1,\n0.5,\n,\n"),
        ("m.csv", "Metric;Value\r\nval.acc;0,5\r\n"),
        ("m.csv", "Names,Values\nmetric,value\nval.acc,0.5\n"),
        ("m.csv", "Results,\nmetric,value\nval.acc,0.1\nmetric,value\nval.acc,0.5\n"),
        ("m.csv", "val.acc\nval.acc\nnan\nval.acc\n0.5\n"),
        ("m.tsv", "name\tvalue\nval.acc\t5e-1\n"),
        ("m.csv", "val.acc\nNA\n0.5\nNA\n"),
        ("m.csv", ",0\nval.acc,0.5\n"),
        ("training.log", "metric,value\nval.acc,0.5\n"),
        ("progress.txt", "name\tvalue\nval.acc\t0.5\n"),
        ("log.txt", '\t{"val.acc": 0.1}\n{"val.acc": 0.5}\n'),
        ("m.yaml", "!!python/object/apply:collections.OrderedDict\n- - [val.acc, 0.5]\n"),
        ("m.yaml", NUMPY % ("core", "f8", "AAAAAAAA4D8=")),
        ("m.yaml", NUMPY % ("_core", "f4", "AAAAPw==")),
    ],
)
def test_each_form_of_file_gives_the_last_value(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_values(tmp_path / name) == {"val.acc": 0.5}


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("acc,0.5\nloss,2", "header"),
        ("acc\n0,5", "more cells"),
        ("Title,\nacc,loss\n1,2", "header"),
        ("Train,Test\nloss,acc\n2,0.5", "first two lines"),
        ("a;b\n1,250;2", "ambiguous"),
        ("epoch,acc,loss\n1,0.5,3\nepoch,loss,acc\n2,2,0.7", "second, different header"),
        ("acc,loss\n0.5,3\n\nhours,steps\n2,9", "second, different header"),
    ],
)
def test_a_table_that_has_two_readings_is_refused(tmp_path, text, why):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(ValueError, match=why):
        read_values(tmp_path / "m.csv")


@pytest.mark.parametrize(
    "writer", ["transformers", "transformers-tensorboard", "lightning-csv", "lightning-tensorboard"]
)
def test_files_that_the_real_writers_made(project, writer):
    """`expected.json` is what the tool itself reported to `make.py`."""
    expected = json.loads((WRITERS / writer / "expected.json").read_text())
    found = Launch("1", f"cp -R {WRITERS / writer / 'files'}/. .").run().end()
    assert {key: found.metrics[key] for key in expected["metrics"]} == expected["metrics"]
    assert {key: found.config[key] for key in expected["config"]} == expected["config"]
    assert not {"hidden_size", "output_dir", "hub_token", "hp_metric"} & {*found.config, *found.metrics}
    assert found.warnings == []


def test_the_config_names_the_metrics_file_once(lab, bench):
    lab.configure(CONFIG + "runs:\n  metrics: result.csv\n")
    issue = bench.issue()
    bench.run(issue, "printf 'acc\\n0.25\\n' > result.csv")
    assert bench.listed(issue)["runs"][0]["metrics"] == {"acc": 0.25}


def test_with_no_metrics_it_says_where_it_looked_and_what_the_run_wrote(lab, bench):
    said = bench.run(bench.issue(), "echo {} > scores.json").err
    assert "Looked for $RUN_DIR/metrics.json; TensorBoard's event files" in said
    assert "It wrote scores.json." in said


def test_a_metrics_path_that_finds_nothing_names_its_unknown_key_and_what_the_run_wrote(bench):
    options = "--gpus 1 --estimate 1h --metrics ${RUN_DIR}/{arm}-{seed}.json"
    said = bench.run(bench.issue(), "true seed=1; echo {} > a-1.json", options).err
    assert "The run has no setting {arm}. It wrote a-1.json. `supervisor runs amend" in said


def test_the_folder_keeps_the_whole_log_and_a_patch_that_restores_the_tree(lab, bench):
    def git(*words):
        subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *words], check=True)

    git("init", "-q")
    Path("t.py").write_text("old\n")
    git("add", ".")
    git("commit", "-qm", "Start")
    Path("t.py").write_text("new\n")
    Path("extra [1].py").write_bytes(b"\0untracked\n")
    folder = Path(bench.run(bench.issue(), 'seq 50000 >&2; echo "$RUN_DIR"').out.strip())
    assert (folder / "output.log").read_text().count("\n") == 50001
    git("stash", "-qu")
    git("apply", str(folder / "dirty.patch"))
    assert Path("t.py").read_text() == "new\n"
    assert Path("extra [1].py").read_bytes() == b"\0untracked\n"


@pytest.mark.slow
@pytest.mark.parametrize("detach", ["nohup", "setsid", "env -i"])
def test_a_run_lasts_until_its_last_process_ends(lab, bench, detach):
    issue = bench.issue()
    bench.run(issue, f'{detach} sh -c "sleep 0.5; echo \'{{\\"acc\\": 1}}\' > $RUN_DIR/metrics.json" >/dev/null 2>&1 &')
    assert bench.listed(issue)["runs"][0]["metrics"] == {"acc": 1}


@pytest.mark.slow
def test_ending_the_launcher_ends_what_the_command_left_behind(lab, bench):
    launcher = bench.spawn(issue := bench.issue(), "setsid sleep 600 >/dev/null 2>&1 & echo $!")
    left = psutil.Process(int(launcher.stdout.readline()))
    assert any("the run goes on while these do" in line for line in launcher.stderr)
    launcher.terminate()
    launcher.wait()
    assert not left.is_running() or left.status() == psutil.STATUS_ZOMBIE
    assert bench.listed(issue)["runs"][0]["state"] == "cancelled"


@pytest.mark.parametrize(
    "script",
    [
        "echo '{\"lr\": 0.5}' > $RUN_DIR/config.json; sleep 600",
        "echo '{\"lr\": 0.5}' > $RUN_DIR/config.json; env -i sleep 600 &",
        f"{sys.executable} t.py --sleep 600",
    ],
)
def test_a_run_whose_config_breaks_a_controlled_line_is_stopped(lab, bench, monkeypatch, script):
    monkeypatch.setattr("supervisor.runs.watching.EARLY_PAUSE", 0.05)
    Path("t.py").write_text(SCRIPT.replace("3e-4", "0.5"))
    _, issue = bench.study("true")
    result = bench.run(issue, script)
    (run,) = bench.listed(issue)["runs"]
    assert result.code == 2
    assert "broke the Controlled line" in result.err
    assert (run["state"], run["config"]["lr"]) == ("cancelled", 0.5)


def test_scripts_find_mlflows_store_and_tensorboards_logs_where_they_would_alone():
    """MLflow 2 may be unable to use SQLite, and a script may read what an earlier one logged."""
    assert set(run_folder.variables(Path("/r"), True, {})) == {"RUN_DIR", "PYTHONPATH", "WANDB_DIR"}


STORE = """
import subprocess, sys
TRY = "import fcntl; fcntl.lockf(open('../runs/mlflow.lock', 'a'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
def others_wait():
    return subprocess.run([sys.executable, "-I", "-c", TRY]).returncode != 0
class SqlAlchemyStore:
    def __init__(self, db_uri):
        self.others_waited = others_wait()
"""


@pytest.mark.parametrize("store", ["tracking", "model_registry"])
def test_runs_open_a_sqlite_store_of_mlflows_in_turn(project, store):
    (folder := Path("mlflow", "store", store)).mkdir(parents=True)
    Path("mlflow/__init__.py").touch()
    (folder / "sqlalchemy_store.py").write_text(STORE)
    Path("t.py").write_text(
        f"from mlflow.store.{store}.sqlalchemy_store import *\n"
        "assert SqlAlchemyStore('sqlite:///mlflow.db').others_waited and not others_wait()\n"
        "assert not SqlAlchemyStore('postgresql://db').others_waited"
    )
    Launch("1", "python t.py").run()
