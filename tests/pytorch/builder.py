"""OpBuilder, in real processes. They are forked from this one, which has imported torch but never
loads an extension itself."""

import fcntl
import multiprocessing
import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from foothill.torch import BuildError, OpBuilder

FORK = multiprocessing.get_context("fork")
GELU_OF_ONE = 0.8411920
PATIENCE = 240

# Counts the links. While the file `stall` exists, it leaves half a library and waits.
COMPILER = """#!/bin/sh
here=$(dirname "$0")
c++ "$@" || exit
[ "$1" = -shared ] || exit 0
echo link >>"$here/links"
if [ -e "$here/edit" ]; then mv "$here/edit" "$here/factor $ #.h"; fi
[ -e "$here/stall" ] || exit 0
truncate -s 3000 "$3"
touch "$here/stalled"
while [ -e "$here/stall" ]; do sleep 0.1; done
"""


class Project:
    def __init__(self, root):
        self.root = root
        self.source, self.header = root / "tiny.c", root / "factor $ #.h"
        self.extensions = root / "extensions"
        self.directory = self.extensions / "foothill/tiny"
        text = Path(__file__).with_name("tiny.c").read_text()
        self.source.write_text(f'#include "{self.header.name}"\n{text}')
        self.header.write_text("")
        (root / "cxx").write_text(COMPILER)
        (root / "cxx").chmod(0o755)
        (root / "links").touch()

    def builder(self, **options):
        return OpBuilder("tiny", [self.source], **options)

    def factor(self, **options):
        return round(self.builder(**options).load().gelu(1.0) / GELU_OF_ONE, 5)

    def links(self):
        return len((self.root / "links").read_text().split())

    def is_locked(self):
        with (self.directory / "lock").open() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def await_stall(self):
        deadline = time.monotonic() + PATIENCE
        while not (self.root / "stalled").exists():
            assert time.monotonic() < deadline
            time.sleep(0.02)


@pytest.fixture
def project(tmp_path, monkeypatch):
    root = tmp_path / "a project, spaced"
    root.mkdir()
    monkeypatch.setenv("CXX", f"'{root}/cxx'")
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(root / "extensions"))
    yield Project(root)
    (root / "stall").unlink(missing_ok=True)


class Child:
    """Calls a function in a process of its own."""

    def __init__(self, function):
        self.pipe, other_end = FORK.Pipe()

        def main():
            try:
                other_end.send(function())
            except Exception as error:
                other_end.send(error)

        self.process = FORK.Process(target=main, daemon=True)
        self.process.start()
        other_end.close()

    def result(self):
        assert self.pipe.poll(PATIENCE)
        value = self.pipe.recv()
        self.process.join()
        if isinstance(value, Exception):
            raise value
        return value


def in_child(function):
    return Child(function).result()


def test_eight_processes_at_once_compile_once(project):
    barrier = FORK.Barrier(8)

    def work():
        barrier.wait(PATIENCE)
        return project.factor()

    children = [Child(work) for _ in range(8)]
    assert [it.result() for it in children] == [1] * 8
    assert project.links() == 1
    assert sorted(it.suffix for it in project.directory.iterdir()) == ["", ".json", ".so"]


def test_threads_at_once_get_one_module(project):
    def work():
        with ThreadPoolExecutor(4) as pool:
            return len({id(it) for it in pool.map(OpBuilder.load, [project.builder()] * 4)})

    assert in_child(work) == 1
    assert project.links() == 1


def test_a_killed_builder_leaves_no_lock_and_no_half_library(project):
    (project.root / "stall").touch()
    victim = Child(project.factor)
    project.await_stall()
    assert project.is_locked()
    (half,) = project.directory.rglob("*.so")
    waiter = Child(project.factor)

    victim.process.kill()
    victim.process.join()
    (project.root / "stall").unlink()
    assert waiter.result() == 1
    assert project.links() == 2
    assert not half.parent.exists()
    assert not project.is_locked()


def test_neither_compiler_nor_forked_child_keeps_a_killed_builders_lock(project):
    (project.root / "stall").touch()
    orphan = FORK.SimpleQueue()

    def fork_while_building():
        ThreadPoolExecutor().submit(project.factor)
        project.await_stall()
        if os.fork() == 0:
            orphan.put(os.getpid())
        time.sleep(PATIENCE)
        os._exit(0)

    victim = Child(fork_while_building)
    pid = orphan.get()
    try:
        assert project.is_locked()
        victim.process.kill()
        victim.process.join()
        assert not project.is_locked()
    finally:
        os.kill(pid, signal.SIGKILL)


def test_a_change_rebuilds_and_nothing_else_does(project, monkeypatch):
    def factor_and_links(**options):
        return in_child(lambda: project.factor(**options)), project.links()

    assert factor_and_links() == (1, 1)
    project.source.touch()
    assert factor_and_links() == (1, 1)
    project.header.write_text("#define FACTOR 2\n")
    assert factor_and_links() == (2, 2)
    project.source.write_text(project.source.read_text().replace("FACTOR *", "FACTOR * 5 *"))
    assert factor_and_links() == (10, 3)
    monkeypatch.setattr(torch, "__version__", "99.0.0")
    assert factor_and_links() == (10, 4)
    project.header.write_text("")
    assert factor_and_links(compile_flags=["-DFACTOR=3"]) == (15, 5)


def test_an_edit_during_the_build_is_not_missed(project):
    (project.root / "edit").write_text("#define FACTOR 7\n")
    assert in_child(project.factor) == 7
    project.header.write_text("")
    assert in_child(project.factor) == 1


def test_a_loaded_module_is_returned_without_looking_at_files(project):
    def work():
        module = project.builder().load()
        shutil.rmtree(project.extensions)
        project.source.unlink()
        assert project.builder().load() is module
        project.builder(compile_flags=["-DFACTOR=2"]).load()

    with pytest.raises(BuildError, match="already loaded, from other sources or options"):
        in_child(work)


def test_a_finished_build_needs_no_compiler_and_no_lock(project):
    in_child(project.builder().build)
    (project.root / "cxx").unlink()
    with (project.directory / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert in_child(project.factor) == 1


@pytest.mark.parametrize("content", ["", "[]", '{"version": 99, "inputs": []}'])
def test_an_index_that_cannot_be_read_is_made_again(project, content):
    library = in_child(project.builder().build)
    (index,) = project.directory.glob("*.json")
    index.write_text(content)
    assert in_child(project.builder().build) == library
    assert project.links() == 1


def test_a_missing_compiler(project, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-c++")
    with pytest.raises(BuildError, match=r"needs a C\+\+ compiler, but no-such-c\+\+ cannot.*CXX"):
        in_child(project.factor)


def test_an_unwritable_directory(project):
    """Permissions do not bind root, so that user gets a path through a file."""
    if os.geteuid() == 0:
        project.extensions.touch()
    else:
        project.extensions.mkdir(0o555)
    with pytest.raises(BuildError, match=r"cannot be built in .*extensions.*TORCH_EXTENSIONS_DIR"):
        in_child(project.factor)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("#define FACTOR misspelt", r"(?s)tiny does not build:.*misspelt"),
        ("extern int nowhere;\n#define FACTOR nowhere", "tiny does not load: .*nowhere"),
    ],
)
def test_a_faulty_source_is_explained_and_can_be_mended(project, header, message):
    project.header.write_text(header)
    with pytest.raises(BuildError, match=message):
        in_child(project.factor)
    project.header.write_text("")
    assert in_child(project.factor) == 1


def test_wrong_arguments(project):
    with pytest.raises(ValueError, match="identifier"):
        OpBuilder("../tiny", [project.source])
    with pytest.raises(TypeError, match="sources must be a list"):
        OpBuilder("tiny", str(project.source))
    with pytest.raises(BuildError, match=r"absent\.cpp, a source of tiny, is not a file"):
        OpBuilder("tiny", ["absent.cpp"]).load()
