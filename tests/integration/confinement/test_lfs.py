"""The real Git LFS, with a folder as its server."""

import hashlib

import pytest

from tests.integration.confinement.test_limits import PLANT
from tests.work.shop import PASS, WRITE, git, states
from tests.work.test_real_git import COMMIT, LOCAL_CLONES, library  # noqa: F401

SIZE = 21 << 20  # more than a snapshot takes of an untracked file


@pytest.fixture
def store(lab):
    git(lab.directory, "init", "--quiet", "--bare", "store.git")
    lab.owner.commit("main", {".gitattributes": "*.bin filter=lfs -text\n"})
    return lab.directory / "store.git"


@pytest.fixture
def clones(shop, store):
    both = shop.clone, shop.new_clone("second")
    for clone in both:
        git(clone, "lfs", "install", "--local")
        git(clone, "config", "lfs.url", store.as_uri())
    return both


def test_a_big_file_of_unfinished_work_reaches_the_next_machine(shop, clones):
    task = shop.task(Acceptance=f"test $(wc -c < src/w.bin) = {SIZE}")
    shop.work(task, f"mkdir src; head -c {SIZE} /dev/zero > src/w.bin; exit 75")
    result = shop.work(task, "touch src/a.py", clone=clones[1])
    assert (result.code, task.open) == (0, False), result.out + result.err


@pytest.mark.parametrize("flag", ["--confine", "--no-confine"])
def test_a_big_file_is_uploaded_and_the_next_task_gets_its_content(shop, store, clones, flag):
    has_content = f"test $(wc -c < src/w.bin) = {SIZE}"
    result = shop.work(
        shop.task(Acceptance=has_content), f"mkdir src; head -c {SIZE} /dev/zero > src/w.bin", PASS, flag
    )
    assert result.code == 0, result.out + result.err
    name = hashlib.sha256(bytes(SIZE)).hexdigest()
    assert name in shop.file("src/w.bin")
    assert [path.stat().st_size for path in store.rglob(name)] == [SIZE]
    task = shop.task(Acceptance=has_content)
    result = shop.work(task, "touch src/a.py", PASS, flag, clone=clones[1])
    assert (result.code, task.open) == (0, False), result.out + result.err


def test_what_is_set_aside_has_the_content_of_its_files_and_no_object_under_a_false_name(shop, clones):
    name, false = hashlib.sha256(b"weights").hexdigest(), "0" * 64
    folder = "$(git rev-parse --git-common-dir)/lfs/objects/00/00"
    stash = "printf weights > w.bin; git add w.bin; git -c user.name=a -c user.email=a@example.com stash -q"
    shop.work(shop.task(), f"{stash}; mkdir -p {folder}; echo x > {folder}/{false}; {WRITE}", PASS, "--confine")
    (ref,) = git(shop.clone, "for-each-ref", "--format=%(refname)", "refs/supervisor/set-aside").split()
    assert [path.name for path in shop.clone.glob(".git/lfs/objects/*/*/*")] == [name]
    assert name in git(shop.clone, "show", f"{ref}:w.bin")


def test_git_works_in_a_submodule_that_has_lfs_files(shop, lab, library):  # noqa: F811
    (lab.directory / ".gitconfig").write_text('[filter "lfs"]\nprocess = git-lfs filter-process\nrequired = true\n')
    git(library, "lfs", "install", "--local")
    git(library, "lfs", "track", "*.bin")
    (library / "w.bin").write_text("weights")
    git(library, "add", ".")
    git(library, *COMMIT.split()[1:], "-m", "Three")
    pin = {"src/lib": git(library, "rev-parse", "HEAD")}
    lab.box.control("commit", login="owner", branch="main", gitlinks=pin)
    edit = "echo x > src/lib/w.bin && git -C src/lib diff && git -C src/lib checkout w.bin"
    task = shop.task(Acceptance="grep -x weights src/lib/w.bin && touch src/lib/w.bin && git status")
    result = shop.work(task, f"{edit} && {WRITE}", PASS, "--confine", **LOCAL_CLONES)
    assert states(task) == ["implement succeeded", "review succeeded"], result.out + result.err


def test_a_repository_of_the_agents_is_not_taken_for_a_big_file(shop, lab):
    git(shop.clone, "lfs", "install", "--local")
    marker = lab.directory / "escaped"
    plant = f"""git init -q src/lib; echo '** filter=lfs' > src/.gitattributes; cd src/lib; {PLANT.format(marker)}"""
    shop.configure("{confine: true, max_rounds: 1}")
    shop.work(task := shop.task(), plant)
    assert (states(task), marker.exists()) == (["implement failed"], False)
