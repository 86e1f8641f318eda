"""The real Git LFS, with a folder as its server."""

import hashlib

import pytest

from tests.integration.confinement.test_limits import PLANT
from tests.work.shop import PASS, git, states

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


def test_a_repository_of_the_agents_is_not_taken_for_a_big_file(shop, lab):
    git(shop.clone, "lfs", "install", "--local")
    marker = lab.directory / "escaped"
    plant = f"""git init -q src/lib; echo '** filter=lfs' > src/.gitattributes; cd src/lib; {PLANT.format(marker)}"""
    shop.configure("{confine: true, max_rounds: 1}")
    shop.work(task := shop.task(), plant)
    assert (states(task), marker.exists()) == (["implement failed"], False)
