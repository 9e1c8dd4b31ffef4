"""Unattended runs: changes, withdrawal, crashes, and several processes."""

import json
import os
import resource
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
import pytest
from support import BIN, HISTORY, REPOSITORY, Workspace, assert_same_results, command, everything_in

from pipeline.store.atomic import replacing
from pipeline.store.lock import locked
from tasks.cli import pldl


@contextmanager
def started(space, *arguments, program="pldl", **options):
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen(
        [BIN / program, *map(str, arguments)], cwd=space.root, start_new_session=True, **pipes | options
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def computed(space):
    """(record, stage) for every stage that any run has computed."""
    lines = ((path, line) for path in space.root.glob("outputs/_runs/*") for line in path.read_text().split("\n")[:-1])
    return [(path.name, event["stage"]) for path, line in lines if (event := json.loads(line))["event"] == "computed"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory, crowd):
    space = Workspace.create(tmp_path_factory.mktemp("finished") / "space")
    space.add("demo/week1.csv", crowd.votes)
    space.run()
    return space


@pytest.fixture
def space(finished, tmp_path):
    return Workspace(shutil.copytree(finished.root, tmp_path / "copy"))


@pytest.fixture
def unstarted(space):
    shutil.rmtree(space.root / "outputs")
    return space


NEW_BATCH = pd.DataFrame(
    [(item, f"newcomer{who}", "unheard of") for item in ("item000", "item001", "fresh") for who in range(8)],
    columns=["item_id", "annotator_id", "label"],
)


def test_changes_outlast_idle_runs_and_changed_settings(space):
    assert "tables/changes.parquet" not in space.results()
    space.add("demo/week2.csv", NEW_BATCH)
    space.run()
    expected = {"items_added": 1, "items_removed": 0, "votes_added": 24, "new_annotators": 8, "new_labels": 1}
    assert space.result("tables/changes").drop(columns="since").to_dict("records") == [expected]
    assert set(space.result("tables/moved")["item_id"][:2]) == {"item000", "item001"}
    assert space.result("tables/label_drift").query("is_new and drifted")["label"].tolist() == ["unheard of"]
    page = (space.root / "outputs/demo/report.html").read_bytes()
    assert space.run() == set() and (space.root / "outputs/demo/report.html").read_bytes() == page
    space.configure(estimates={"method": "shrinkage"})
    next(space.root.glob("outputs/_store/demo/changes/history.*")).unlink()
    space.run()
    assert space.result("tables/changes")["votes_added"].item() == 24
    assert space.result("tables/history")["votes"].tolist() == [960, 984]


def test_a_file_that_lost_rows_needs_confirming_and_gc_leaves_no_trace(space, crowd):
    secret = NEW_BATCH[:8].assign(item_id="zq-item", label="news", text="zqtext zqtext")
    space.configure(predictors={"models": "words", "encoder": "Xenova/all-MiniLM-L6-v2"})
    space.add("demo/week1.csv", pd.concat([crowd.votes, secret]))
    space.add("gone/votes.csv", pd.concat([secret, secret.assign(item_id="other", label="praise")]))
    space.run()
    before = space.results()
    space.add("demo/week1.csv", crowd.votes)
    shutil.rmtree(space.root / "data/gone")
    assert "--allow-shrink" in space.pldl("run", check=False).stderr
    assert_same_results(before, space.results())
    assert "last run failed" in (space.root / "outputs/index.html").read_text()
    space.configure(predictors={"models": ""})
    space.run("--allow-shrink")
    assert space.result("tables/changes")["items_removed"].item() == 1
    assert "zqtext" in everything_in(space.root / "outputs")
    space.pldl("gc")
    left = everything_in(space.root / "outputs")
    assert "zq-item" not in left and "zqtext" not in left and not (space.root / "outputs/gone").exists()
    assert space.run() == set()


@pytest.mark.parametrize("name", ["week1.csv", "week2.csv", "renamed.csv"], ids=["known", "new", "renamed"])
def test_a_growing_file_waits_for_the_next_run(space, name):
    path, stop = space.root / "data/demo" / name, threading.Event()
    if name == "renamed.csv":
        path.with_name("week1.csv").rename(path)
    if not path.exists():
        path.write_text("item_id,annotator_id,label,text\n")

    def grow():
        while not stop.wait(0.05):
            with path.open("a") as file:
                file.write("late,someone,news,\n")

    (writer := threading.Thread(target=grow)).start()
    try:
        assert space.run() == set() and "waiting" in [event["event"] for event in space.journal()]
    finally:
        stop.set()
        writer.join()
    if name != "renamed.csv":
        space.run()
        assert "late" in set(space.result("items")["item_id"])


def test_watching(space):
    with started(space, "run", "--watch") as watcher:
        assert "watching" in watcher.stderr.readline()
        space.add("demo/week2.csv", NEW_BATCH)
        wait_until((space.root / "outputs/demo/tables/changes.parquet").exists)
        assert space.result("tables/changes")["votes_added"].item() == 24
        assert "p_unheard of" in space.result("distributions")
        assert "+24 votes" in (space.root / "outputs/demo/report.html").read_text()


def test_twenty_kills(unstarted, finished):
    rng, kills = np.random.default_rng(0), 0
    while kills < 20:
        with started(unstarted, "run") as process:
            # Kill shortly after some stage has ended, so that the moments spread over the whole run.
            for _ in range(rng.integers(4)):
                process.stderr.readline()
            time.sleep(rng.uniform(0, 0.15))
            is_done = process.poll() is not None or (unstarted.root / "outputs/demo").exists()
        kills += not is_done
        if is_done:
            unstarted.run()
            assert_same_results(finished.results(), unstarted.results(), HISTORY)
            shutil.rmtree(unstarted.root / "outputs")
    unstarted.run()
    assert_same_results(finished.results(), unstarted.results(), HISTORY)


def test_debris_is_swept(space):
    debris = [
        space.root / "outputs" / path for path in (".draft-0a-demo/x", "_store/demo/publish/.draft-1-record.json")
    ]
    for path in debris:
        path.parent.mkdir(exist_ok=True)
        path.write_text("half")
    (space.root / "outputs/demo/report.html").unlink()
    assert space.run() == {"publish"} and not any(path.exists() for path in debris)


def test_a_disk_that_refuses_writes(space):
    before = space.results()
    space.add("demo/week2.csv", NEW_BATCH)
    with started(
        space, "run", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (25_000, 25_000))
    ) as process:
        log = process.stderr.read()
        assert process.wait() == 1 and "File too large" in log and "Traceback" not in log
    assert_same_results(before, space.results())
    space.run()
    recovered = space.results()
    shutil.rmtree(space.root / "outputs")
    space.run()
    assert_same_results(recovered, space.results(), HISTORY)


def test_a_second_run_waits_and_says_for_what(unstarted, finished):
    with locked(unstarted.root / "outputs/.lock", "an earlier run"):
        runs = [started(unstarted, "run") for _ in range(2)]
        processes = [run.__enter__() for run in runs]
        assert all(f"waiting for an earlier run (process {os.getpid()}" in each.stderr.readline() for each in processes)
    assert [each.wait() for each in processes] == [0, 0]
    assert len({record for record, _ in computed(unstarted)}) == 1
    assert_same_results(finished.results(), unstarted.results(), HISTORY)


def test_a_reader_never_sees_a_mix(tmp_path):
    target, seen, stop = tmp_path / "published", set(), threading.Event()

    def publish(version):
        with replacing(target) as draft:
            draft.mkdir()
            for part in "ab":
                (draft / f"{version}{part}").touch()

    def read():
        while not stop.is_set():
            seen.add(target.is_dir())
            seen.add(len({path.name[:-1] for path in target.glob("*")}) <= 1)

    publish(0)
    (reader := threading.Thread(target=read)).start()
    for version in range(1, 60):
        publish(version)
    stop.set()
    reader.join()
    assert seen == {True}


def test_two_workers_give_the_same_result(tmp_path, crowd):
    space = Workspace.create(tmp_path)
    space.add("demo/week1.csv", crowd.votes)
    space.configure(
        networks={"models": "cnn", "targets": "raw, finite"}, predictors={"encoder": "Xenova/all-MiniLM-L6-v2"}
    )
    space.run()
    alone = space.results()
    shutil.rmtree(space.root / "outputs")
    command("--module", "tasks", "EvaluateAll", "--workers", 2, cwd=space.root, program="luigi")
    assert_same_results(alone, space.results(), HISTORY)


@pytest.mark.parametrize("program", ["pldl run", "luigi --module tasks EvaluateAll"])
def test_workers_that_are_spawned_as_on_macos(space, tmp_path, program):
    (tmp_path / "sitecustomize.py").write_text("import multiprocessing\nmultiprocessing.set_start_method('spawn')\n")
    (report := space.root / "outputs/demo/report.html").unlink()
    name, *arguments = program.split()
    env = {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(REPOSITORY)])}
    done = command(*arguments, "--workers", 2, cwd=space.root, env=env, program=name)
    assert report.exists() and "publish took" in done.stderr and "== demo ==" in done.stdout


@pytest.mark.parametrize("kill_one", [False, True])
def test_workers_share_a_run_through_luigid(unstarted, finished, kill_one):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    unstarted.configure(scheduler={"worker_disconnect_delay": 8 if kill_one else 60})
    worker = ("run", "--scheduler", f"http://127.0.0.1:{port}")

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with started(unstarted, "--address", "127.0.0.1", "--port", port, program="luigid", stderr=subprocess.DEVNULL):
        wait_until(is_listening)
        with started(unstarted, *worker) as first, started(unstarted, *worker) as second:
            if kill_one:
                first.stderr.readline()
                time.sleep(0.2)
                first.kill()
            assert second.wait(180) == 0 and first.wait(180) == (-9 if kill_one else 0)
    records, stages = zip(*computed(unstarted))
    assert len(set(records)) == 2 and len(set(stages)) == len(stages)
    assert_same_results(finished.results(), unstarted.results(), HISTORY)


@pytest.mark.parametrize("name", pldl.commands)
def test_every_command_has_help(name):
    assert len(command(name, "--help").stdout.split()) > 15
