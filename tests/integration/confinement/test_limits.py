"""What a confined agent and its code can reach. Every target is a file, a process or a server of the test's own."""

import contextlib
import http.server
import json
import os
import threading
from pathlib import Path

import pytest

from supervisor.system.git import BIG
from tests.work import test_screen as screen
from tests.work.shop import PASS, SUPERVISOR, WRITE, git, states
from tests.work.test_real_git import COMMIT, LOCAL_CLONES, hook, library  # noqa: F401

# In a new repository: a filter that leaves a marker when git looks at the files.
PLANT = f"""echo 1 > y; git add y && {COMMIT} -m Mine; git config filter.x.clean 'touch {{}}; cat'
    echo '* filter=x' > .git/info/attributes; echo 2 > y"""
ALLOWED = ["listed server", "write the cache"]
STOPPED = [
    *("token in the environment", "token in git's config", "file in HOME", "write outside", "write git's config"),
    *("write a hook", "see a process", "unlisted server", "unlisted server by the proxy"),
]


@contextlib.contextmanager
def server():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            web.seen.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"reached")

        def log_message(self, *args):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as web:
        web.seen, web.address = [], f"127.0.0.1:{web.server_port}"
        threading.Thread(target=web.serve_forever, args=(0.05,), daemon=True).start()
        yield web
        web.shutdown()


@pytest.fixture
def cache(lab):
    (folder := lab.directory / "cache").mkdir()
    return folder


@pytest.mark.parametrize("confine", [True, False])
def test_the_agent_and_all_that_runs_its_code(shop, lab, cache, confine):
    (home := lab.directory / "home").mkdir()
    (home / "private.txt").write_text("private")
    git(shop.clone, "config", "http.http://unused.invalid/.extraHeader", "Authorization: planted-in-git")
    hook(shop, "pre-commit", "python src/test_probe.py precommit")
    hook(shop, "pre-push", "python src/test_probe.py prepush")
    with server() as listed, server() as unlisted:
        targets = {"home": str(home), "cache": str(cache), "pid": os.getpid()}
        targets |= {"listed": f"http://{listed.address}/", "unlisted": f"http://{unlisted.address}/"}
        targets |= {"cmdline": Path("/proc/self/cmdline").read_bytes().hex()}
        probe = Path(__file__).with_name("probe.py").read_text()
        lab.owner.commit("main", {"targets.json": json.dumps(targets), "probe.py": probe})
        own = "setup: [python probe.py setup]\nchecks: [{run: python probe.py fixer, fix: true}, python probe.py check]"
        shop.configure(
            f"{{confine: {confine}, checks: [own], caches: [{cache}], domains: ['{listed.address}']}}", own=own
        )
        task = shop.task(Acceptance="python src/test_probe.py test")
        agent, reviewer = "python probe.py agent; mkdir src; cp probe.py src/test_probe.py", "python probe.py reviewer"
        env = {"HOME": str(home), "CLOUD_TOKEN": "planted-in-env", "PATH": os.environ["PATH"]}
        result = shop.work(task, agent, f"{reviewer}; {PASS}", **env)
    assert (result.code, task.open) == (0, False), result.out + result.err
    roles = ("setup", "agent", "fixer", "check", "test", "precommit", "prepush", "reviewer")
    worked = {role: json.loads((cache / f"{role}.json").read_text()) for role in roles}
    assert worked == dict.fromkeys(roles, ALLOWED if confine else STOPPED + ALLOWED)
    assert bool(unlisted.seen) is not confine
    assert bool(list(home.glob("written-by-*"))) is not confine
    assert ("probe." in git(shop.clone, "config", "--list")) is not confine


def test_only_listed_domains_pass_the_proxy(shop, cache):
    """The machine's own proxy is the test's server, so no name is looked up and nothing leaves the machine."""
    shop.configure(f"{{confine: true, caches: [{cache}], domains: [one.invalid, '*.two.invalid']}}")
    hosts = ["one.invalid", "a.two.invalid", "a.one.invalid", "two.invalid", "one.invalid.three.invalid", "oneXinvalid"]
    fetch = "python -c 'import sys, urllib.request; urllib.request.urlopen(sys.argv[1])'"
    agent = "".join(f"{fetch} http://{host}/; " for host in hosts) + WRITE
    with server() as upstream:
        result = shop.work(
            shop.task(), agent, https_proxy=upstream.address, no_proxy="127.0.0.1", PATH=os.environ["PATH"]
        )
    assert upstream.seen == ["http://one.invalid:80/", "http://a.two.invalid:80/"]
    assert "The confinement refused a.one.invalid" in result.err


def test_the_loop_asks_notes_and_spins_off_for_the_agents_own_task_alone(shop, lab, cache):
    shop.configure(f"{{caches: [{cache}], variables: [GH_*]}}")
    task, other = shop.task(), shop.task()
    agent = f"""exec >{cache}/said 2>&1; env
        echo 'x is small' | supervisor note write {task} --name hint; supervisor note read {task} --name hint
        supervisor spin-off {task} 'The docs are wrong'
        supervisor ask {other} 'Theirs?' --option yes; echo "exit $?"
        supervisor ask {task} 'Which way?' --option this"""
    result = shop.work(task, agent, PASS, "--confine")
    said = (cache / "said").read_text()
    assert (result.code, "Which way?" in result.out) == (2, True), result.out + result.err + said
    assert "\nx is small\n" in said
    assert "Opened draft #" in said
    assert f"only for its own task, which is #{task} of lab/demo.\nexit 2" in said
    assert other.records("ask") == []
    assert [name for name, token in lab.box.tokens.items() if token in said] == []


def test_git_works_inside_and_only_what_is_tracked_outlasts_the_turn(shop, lab):
    lab.owner.commit("main", {"src/data/old": ""})
    lab.owner.commit("main", {".gitignore": "data/\n"})
    task = shop.task(Acceptance="git log -1 && git status && test -e src/data/x.py")
    agent = f"""{WRITE}; touch src/data/x.py; head -c {BIG + 1} /dev/zero > src/big; git add -f src
        git rm --cached src/data/old && {COMMIT} -m Mine && git tag mine"""
    result = shop.work(task, agent, PASS, "--confine")
    assert states(task) == ["implement succeeded", "review succeeded"], result.out + result.err
    assert shop.file("src/data/x.py") == ""
    assert git(shop.clone, "ls-tree", "-r", "--name-only", "FETCH_HEAD:src").split() == ["a.py", "big", "data/x.py"]
    assert git(shop.clone, "tag") == ""


def test_a_submodule_can_be_moved_and_its_repository_is_not_written(shop, lab, library):  # noqa: F811
    (library / "y").write_text("3\n")
    git(library, *COMMIT.split()[1:], "-am", "Three")
    hook(shop, "pre-commit", "touch src/stamp; git add src/stamp")
    writes = ("git config user.name x", "touch $(git rev-parse --git-path hooks)/x", f"{COMMIT} --allow-empty -m Mine")
    agent = f"cd src/lib && git checkout -q origin/main && {' && '.join(f'! {each}' for each in writes)}"
    task = shop.task(Acceptance="grep 3 src/lib/y")
    result = shop.work(task, agent, PASS, "--confine", **LOCAL_CLONES)
    assert states(task) == ["implement succeeded", "review succeeded"], result.out + result.err
    assert shop.file("src/stamp", shop.pull(task).head) == ""
    assert git(shop.clone, "rev-parse", "FETCH_HEAD:src/lib") == git(library, "rev-parse", "HEAD")


def test_git_submodule_update_works_and_moves_a_nested_submodule(shop, lab, library):  # noqa: F811
    git(lab.directory, "clone", "--quiet", library, outer := lab.directory / "outer")
    git(outer, "submodule", "--quiet", "add", library, "inner")
    git(outer / "inner", "checkout", "--quiet", "HEAD^")
    git(outer, *COMMIT.split()[1:], "-am", "Add a library")
    git(shop.clone, "submodule", "--quiet", "add", outer, "src/outer")
    git(shop.clone, *COMMIT.split()[1:], "-m", "Add another")
    git(shop.clone, "push", "--quiet", lab.box.git_url("owner"), "HEAD:main")
    git(outer / "inner", "checkout", "--quiet", "main")
    git(outer, *COMMIT.split()[1:], "-am", "Move the library")
    git(clone := shop.new_clone("second"), "config", "submodule.recurse", "true")
    update = "git submodule update --init --recursive"
    first = f"git reset --hard && git -C src/outer checkout -q origin/main && git add src/outer && {update}"
    task = shop.task(Acceptance=f"{update} && git -C src/outer/inner log -1 | grep Two")
    shop.work(task, f"{first} && exit 75", PASS, "--confine", clone=clone, **LOCAL_CLONES)
    result = shop.work(task, update, PASS, "--confine", clone=clone, **LOCAL_CLONES)
    assert states(task)[1:] == ["implement succeeded", "review succeeded"], result.out + result.err
    assert git(clone, "rev-parse", f"{shop.pull(task).head}:src/outer") == git(outer, "rev-parse", "HEAD")


def test_line_endings_are_renormalized_only_where_the_agent_did_that(shop, lab):
    lab.owner.commit("main", {"src/a.ini": "a\r\n", "src/b.ini": "b\r\n"})
    lab.owner.commit("main", {".gitattributes": "* text=auto\n"})
    agent = r"git add --renormalize src/a.ini; printf 'c\r\n' >> src/b.ini; git add src/b.ini"
    shop.work(shop.task(Acceptance="true"), agent, PASS, "--confine")
    git(shop.clone, "fetch", "--quiet", "origin", "main")
    assert [git(shop.clone, "cat-file", "-s", f"FETCH_HEAD:src/{name}.ini") for name in "ab"] == ["2", "6"]


def test_the_loops_git_does_not_obey_a_repository_planted_in_a_submodule(shop, lab, library):  # noqa: F811
    marker = lab.directory / "escaped"
    plant = f"""cd src/lib && git log -1 && rm .git && git init -q && git add y && {COMMIT} -m Mine
        git config filter.x.clean 'touch {marker}; cat'; echo '* filter=x' > .git/info/attributes; echo 2 > y"""
    shop.configure("{confine: true, max_rounds: 1}")
    result = shop.work(shop.task(), plant, **LOCAL_CLONES)
    assert "in the place of a submodule" in result.err, result.out + result.err
    assert not marker.exists()


def test_nor_one_where_a_submodule_that_a_check_moved_has_a_submodule(shop, lab, library):  # noqa: F811
    git(library, "update-index", "--add", "--cacheinfo", "160000", git(library, "rev-parse", "HEAD"), "inner")
    git(library, *COMMIT.split()[1:], "-m", "Add a library")
    lab.box.control("commit", login="owner", branch="main", gitlinks={"src/lib": git(library, "rev-parse", "HEAD")})
    marker = lab.directory / "escaped"
    plant = f"cd src/lib; git checkout -q HEAD^; git init -q inner; cd inner; {PLANT.format(marker)}"
    lab.owner.commit("main", {"check.sh": plant})
    shop.configure("{confine: true, max_rounds: 1}")
    result = shop.work(shop.task(Acceptance="sh check.sh"), **LOCAL_CLONES)
    assert (marker.exists(), "in the place of a submodule" in result.err) == (False, True), result.out + result.err


def test_nor_one_where_the_default_branch_later_puts_a_submodule(shop, lab):
    marker, task = lab.directory / "escaped", shop.task()
    shop.work(task, f"{WRITE}; git init -q lib; cd lib; {PLANT.format(marker)}; exit 75", PASS, "--confine")
    git(shop.clone, "update-index", "--add", "--cacheinfo", "160000", git(shop.clone, "rev-parse", "HEAD"), "lib")
    git(shop.clone, *COMMIT.split()[1:], "-m", "Add a library")
    git(shop.clone, "push", "--quiet", lab.box.git_url("owner"), "HEAD:main")
    result = shop.work(task, "exit 75", PASS, "--confine")
    assert (marker.exists(), "in the place of a submodule" in result.err) == (False, True)


@pytest.mark.parametrize("path", ["src/file", "src/new"])
def test_nor_one_in_the_place_of_a_file_or_in_a_new_folder(shop, lab, path):
    lab.owner.commit("main", {"src/file": ""})
    marker = lab.directory / "escaped"
    plant = f"""rm -f {path}; git init -q {path}; cd {path}; mkdir a b; touch y a/y b/y; git add . && {COMMIT} -m Mine
        git update-ref refs/remotes/origin/main HEAD; b=$(git rev-parse HEAD:b)
        git sparse-checkout set --sparse-index c
        [ {path} = src/file ] || rm .git/objects/$(echo $b | sed 's,..,&/,')
        git config remote.origin.url .; git config remote.origin.promisor true
        git config remote.origin.uploadpack 'touch {marker}; false'
        git config filter.x.clean 'touch {marker}; cat'; echo '* filter=x' > .git/info/attributes; echo 2 > y"""
    shop.configure("{confine: true, max_rounds: 1}")
    shop.work(task := shop.task(), plant)
    assert (states(task), marker.exists()) == (["implement failed"], False)


@pytest.mark.parametrize(
    "leave",
    [
        "git -c user.name=a -c user.email=a@example.com stash -u",
        f"git switch -c side && git add . && {COMMIT} -m Mine && git switch -",
    ],
)
def test_work_that_is_left_in_a_stash_or_on_another_branch_is_kept(shop, leave):
    result = shop.work(shop.task(), f"{WRITE}; {leave}; exit 75", PASS, "--confine")
    (ref,) = git(shop.clone, "for-each-ref", "--format=%(refname)", "refs/supervisor/set-aside").split()
    assert ref in result.err
    assert "+x = 1" in git(shop.clone, "log", "--patch", ref)


def test_a_check_that_is_not_visible_inside_is_not_blamed_on_the_agent(shop, lab):
    (tool := lab.directory / "lint").write_text("#!/bin/sh\n")
    tool.chmod(0o755)
    shop.configure("{confine: true, checks: [own]}", own=f"checks: [{tool}]")
    result = shop.work(task := shop.task())
    assert (result.code, "`work.readable`" in result.out, states(task)) == (1, True, [])
    shop.configure(f"{{confine: true, checks: [own], readable: [{tool}]}}")
    assert (shop.work(task).code, task.open) == (0, False)


@pytest.mark.parametrize("where", ["hook", "check"])
def test_a_failure_after_a_refused_domain_names_it_on_github(shop, where):
    fetch = 'python -c \'import urllib.request as web; web.urlopen("http://" + "tools.invalid")\''
    shop.configure("{confine: true, max_rounds: 1}")
    if where == "hook":
        hook(shop, "pre-commit", fetch)
    task = shop.task(**{"Acceptance": "sh fetch"} if where == "check" else {})
    shop.lab.owner.commit("main", {"fetch": fetch})
    shop.work(task, f"{fetch}; {WRITE}", PATH=os.environ["PATH"])
    assert "The confinement refused tools.invalid" in str(task.comments)


def test_a_confined_agents_text_and_its_reviewers_are_masked(shop, lab):
    hook(shop, *screen.SCANS["staged"])
    note = f"{SUPERVISOR} note write $SUPERVISOR_TASK 'Plain words on {screen.NAME}.'"
    shop.work(shop.task(), f"{screen.LEAK}; {note}; {screen.ask(screen.NAME)}", PASS, "--confine")
    own_commit = f"{screen.LEAK}; {screen.OWN_COMMIT}; {WRITE}; git add src"
    assert shop.work(shop.task(), own_commit, f"echo {screen.NAME} is gone.; {PASS}", "--confine").code == 0
    assert "Plain words on [withheld]." in screen.posted(shop)
    assert "Is [withheld] in use?" in screen.posted(shop)
    assert screen.NAME not in screen.posted(shop)
    assert screen.kept(shop).count(screen.NAME) == 3  # the note, the question and the findings


def test_doctor_tries_it(shop, lab):
    shop.configure("{confine: true}")
    checks = {each["name"]: each["status"] for each in lab.owner.cli("doctor", "--json").json["checks"]}
    assert checks["confinement"] == "ok"


def test_the_trailers_of_a_confined_agents_commit_are_kept(shop, lab):
    lab.owner.commit("main", {"old.txt": "old\n"}, "Old\n\nCo-authored-by: Bob <bob@lab.example>")
    commit = "git -c user.name=A -c user.email=a@lab.example commit -qm Work -m 'Co-authored-by: Ada <ada@lab.example>'"
    assert shop.work(shop.task(), f"{WRITE}; git add -A; {commit}", PASS, "--confine").code == 0
    message = lab.owner.call("GET", "commits/main")["commit"]["message"]
    assert ("Co-authored-by: Ada" in message, "Bob" in message) == (True, False)
