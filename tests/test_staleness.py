"""Change one thing, run again, and see exactly which stages were computed."""

import os
import shutil

import pandas as pd
import pytest
from support import HISTORY, REPOSITORY, Workspace, assert_same_results

RESULTS = {"report", "publish"}


@pytest.fixture(scope="module")
def finished(tmp_path_factory, crowd):
    space = Workspace.create(tmp_path_factory.mktemp("finished") / "space")
    space.add("demo/week1.csv", crowd.votes[:840])
    return space, space.run()


@pytest.fixture
def space(finished, tmp_path):
    return Workspace(shutil.copytree(finished[0].root, tmp_path / "copy"))


def edited_code(folder, file, old, new):
    """An environment that runs a copy of the source with one edit."""
    for package in ("pipeline", "tasks"):
        shutil.copytree(REPOSITORY / package, folder / package)
    source = (folder / file).read_text()
    assert old in source
    (folder / file).write_text(source.replace(old, new))
    return {"PYTHONPATH": str(folder)}


def test_idle_rerun_computes_and_rewrites_nothing(space):
    def stamps():
        files = (path for path in (space.root / "outputs").rglob("*.parquet"))
        return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}

    before = stamps()
    assert space.run() == set()
    assert stamps() == before
    assert "demo: up to date" in space.pldl("status").stdout


def test_touched_file(space):
    os.utime(space.root / "data/demo/week1.csv")
    assert space.run() == set()


def test_reordered_rows_stop_at_ingest(space, crowd):
    space.add("demo/week1.csv", crowd.votes[:840].sample(frac=1, random_state=0))
    assert space.run() == {"ingest"}


def test_new_batch_recomputes_all_and_equals_a_clean_run(space, finished, crowd):
    before = space.result("items")
    space.add("demo/week2.csv", crowd.votes[840:])
    assert "week2.csv" in space.pldl("status").stdout
    assert space.run() == finished[1] - {"worker-models"}  # without gold, their scores are as before
    incremental = space.results()
    assert len(before.merge(space.result("items"))) == len(before) == 140  # every item keeps its split
    shutil.rmtree(space.root / "outputs")
    space.run()
    assert_same_results(incremental, space.results(), ignore=HISTORY)


def test_changed_setting(space):
    space.configure(clustering={"models": "finite"})
    assert space.run() == {"clusters", "scores-broad", "summary", *RESULTS}
    space.configure(splits={"deep_votes": 40})
    assert "stale: changed: setting deep_votes" in space.pldl("status").stdout
    assert space.run() == {"summary", *RESULTS}  # only the reason why the Deep split is left out has changed


def test_changed_model_code(space, tmp_path):
    env = edited_code(tmp_path / "code", "pipeline/pooling/lda.py", "(parameters + 1 /", "(parameters + 2 /")
    assert "code pipeline.pooling.lda" in space.pldl("status", env=env).stdout
    assert space.run(env=env) == {"cluster-broad-lda", "clusters", "scores-broad", "summary", *RESULTS}


def test_changed_comment_or_docstring(space, tmp_path):
    env = edited_code(tmp_path / "code", "pipeline/pooling/lda.py", '"""L: latent', '# A comment.\n"""Latent')
    assert space.run(env=env) == set()


@pytest.mark.parametrize("damage", ["flip", "delete", "record"])
def test_damaged_intermediate(space, damage):
    folder, before = space.root / "outputs/_store/demo/cluster-broad-finite", space.results()
    path = folder / "record.json" if damage == "record" else next(folder.glob("refined.*"))
    content = path.read_bytes()
    path.unlink()
    if damage != "delete":
        path.write_bytes(content[:50] + b'\0"' + content[52:])
    assert space.run() == {"cluster-broad-finite"}
    assert_same_results(before, space.results())


def test_deleted_result_is_published_again_beside_the_users_own_files(space):
    (space.root / "outputs/demo/distributions.parquet").unlink()
    mine = [space.root / "outputs/demo" / folder / "mine.txt" for folder in ("", "model", "tables")]
    for path in mine:
        path.write_text("kept")
    assert space.run() == {"publish"}
    assert len(space.result("distributions")) == 140
    assert "up to date" in space.pldl("status").stdout
    shutil.rmtree(space.root / "data/demo")
    space.pldl("gc")
    assert {path for path in (space.root / "outputs/demo").rglob("*") if path.is_file()} == set(mine)


def test_another_key_changes_only_the_pseudonyms(space):
    before = space.result("distributions")
    shutil.rmtree(space.root / ".pldl")
    assert "--new-key" in space.pldl("run", check=False).stderr
    assert space.run("--new-key") == {"ingest", "annotators", "changes", "publish"}
    pd.testing.assert_frame_equal(before, space.result("distributions"))
