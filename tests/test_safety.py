"""Slips that must lose nothing, and details that must not get out.

Most tests compute only the stages that they look at, in this process, which keeps them quick.
"""

import encodings.aliases
import hashlib
import json
import shutil
from contextlib import chdir, suppress
from pathlib import Path

import pandas as pd
import pytest
from support import Workspace, command, everything_in

import pipeline
from pipeline.errors import PldlError
from pipeline.ingest.file_names import is_harmless
from pipeline.ingest.read import read_corpus
from pipeline.ingest.texts import text_batches
from pipeline.output import check_destination
from pipeline.pseudonyms import KEY_FILE
from pipeline.store.digests import file_digest
from pipeline.store.published import publish, published_files
from pipeline.store.record import Output, Record
from tasks.collect_garbage import collect_garbage
from tasks.run import Snapshot, running
from tasks.sources import DATA, OUTPUTS, STORE

VOTES = pd.DataFrame(
    [(f"i{item}", f"rater{who}", "ab"[(item + who) % 3 == 0]) for item in range(20) for who in range(6)],
    columns=["item_id", "annotator_id", "label"],
)
TEXTS = ["call 415-555-2671 now", "call 415-555-2672 now", "https://a.example/1", "https://a.example/2", "plain"]
BY_TEXT = pd.DataFrame(
    [(text, f"rater{who}", "ab"[who < index]) for index, text in enumerate(TEXTS) for who in range(5)],
    columns=["text", "annotator_id", "label"],
)


@pytest.fixture(scope="module")
def unstarted(tmp_path_factory):
    space = Workspace.create(tmp_path_factory.mktemp("unstarted"))
    space.add("demo/week1.csv", VOTES)
    with chdir(space.root):
        Snapshot(["demo"]).code.remember()  # spares every test the parsing of the source
    return space


@pytest.fixture
def space(unstarted, tmp_path, monkeypatch):
    space = Workspace(shutil.copytree(unstarted.root, tmp_path / "space"))
    monkeypatch.chdir(space.root)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    return space


def computed(stage="ingest", **options):
    """Bring one stage up to date in every dataset; returns a reader of demo's outputs."""

    def update(dataset, name):
        for before in run.stores[dataset].stages[name].upstream():
            if run.stores[dataset].staleness(before):
                update(dataset, before)
        run.update(dataset, name)

    with running(**options) as run:
        for problem in run.unreadable.values():
            raise PldlError(problem)
        for dataset in run.stores:
            update(dataset, stage)
    return lambda output, source=stage: run.stores["demo"].read(source, output)


def plain_hash(text):
    """The id that version 0.1 gave an item."""
    return "t" + hashlib.sha256(text.encode()).hexdigest()[:16]


@pytest.mark.parametrize("absence", ["dangling link", "link to a mount point", "mount point", "mount point in use"])
def test_gc_keeps_everything_while_storage_is_not_mounted(space, tmp_path, absence):
    disk = tmp_path / "disk"
    if "link" in absence:
        DATA.symlink_to(DATA.rename(disk))
    computed()
    (disk if "link" in absence else DATA).rename(tmp_path / "unmounted")
    if "mount point" in absence:
        (disk if "link" in absence else DATA).mkdir()
    if "in use" in absence:
        space.add("fetched/votes.csv", VOTES)
        computed()
    else:
        with pytest.raises(PldlError, match="mount it"):
            computed()
    before = file_digest(STORE)
    with pytest.raises(PldlError, match="mount"):
        collect_garbage()
    assert file_digest(STORE) == before
    if "mount point" in absence:
        collect_garbage(["demo"])
        assert not (STORE / "demo").exists()


def test_gc_removes_the_only_dataset_once_its_folder_is_deleted(space):
    computed()
    with pytest.raises(PldlError, match="still has a folder"):
        collect_garbage(["demo"])
    shutil.rmtree(DATA / "demo")
    assert collect_garbage() > 0 and not (STORE / "demo").exists()


def test_a_dataset_on_unmounted_storage_fails_and_keeps_its_results(space, tmp_path):
    (DATA / "demo").symlink_to((DATA / "demo").rename(tmp_path / "disk"))
    space.add("other/votes.csv", VOTES)
    computed()
    before = file_digest(STORE / "demo")
    (tmp_path / "disk").rename(tmp_path / "unmounted")
    with pytest.raises(PldlError, match=r"data/demo links to .*disk, which is not there"):
        computed()
    collect_garbage()
    assert file_digest(STORE / "demo") == before and "demo" in (OUTPUTS / "index.html").read_text()


def test_a_subfolder_that_is_suddenly_empty_needs_confirming(space):
    space.add("demo/disk/week2.csv", VOTES.assign(annotator_id="another")[::6])
    computed()
    (DATA / "demo/disk/week2.csv").unlink()
    with pytest.raises(PldlError, match="not mounted"):
        computed()
    (DATA / "demo/disk").rmdir()
    assert len(computed()("votes")) == len(VOTES)


@pytest.mark.parametrize(
    "output",
    ["disk/v.csv", "disk/new.csv", "data/linked/v.csv", "data/linked/new.csv", "hard.csv", "soft.csv", "far.csv"],
)
def test_no_output_replaces_or_joins_an_input_under_another_name(space, output):
    Path("disk").mkdir()
    for export in ("disk/v.csv", "far.csv"):
        VOTES.to_csv(export)
    (DATA / "linked").symlink_to("../disk")
    (DATA / "demo/far.csv").symlink_to("../../far.csv")
    (DATA / "demo/loop").symlink_to("..")
    Path("hard.csv").hardlink_to("disk/v.csv")
    Path("soft.csv").symlink_to("disk/v.csv")
    with pytest.raises(PldlError, match="overwrite or join the input"):
        check_destination(Path(output), [DATA])
    check_destination(Path("elsewhere/v.csv"), [DATA])


@pytest.mark.parametrize("recorded", ["by file", "as a whole, by version 0.1", "not at all"])
def test_publishing_replaces_only_its_own_files(tmp_path, recorded):
    def model(version):
        (folder := tmp_path / version).mkdir()
        (folder / "model.json").write_text(json.dumps({"files": [version]}))
        (folder / version).touch()
        return {"model": folder}

    home = tmp_path / "published"
    record = Record({}, publish(home, model("old"), set()))
    if recorded != "by file":
        whole = Output("model", "", file_digest(home / "model"))
        record = Record({}, {"model": whole}) if "whole" in recorded else None
    (home / "model/mine").mkdir()
    (home / "model/mine/notes.txt").write_text("kept")
    outputs = publish(home, model("new"), published_files(home, record, ["model"]))
    assert {path.name for path in (home / "model").iterdir()} == {"model.json", "new", "mine"}
    assert (home / "model/mine/notes.txt").read_text() == "kept"
    assert all(output.intact_in(home) for output in outputs.values())


GROWN = pd.concat([VOTES.assign(annotator_id=VOTES["annotator_id"] + "x"), VOTES])
CUT = {"short": VOTES[:70], "to its header": VOTES[:0], "though it has more rows": GROWN[:200]}


@pytest.mark.parametrize("columns", [list(VOTES), ["item_id", "label"]], ids=["named", "anonymous"])
@pytest.mark.parametrize("cut", CUT)
def test_a_renamed_export_that_is_cut_needs_confirming(space, cut, columns):
    space.add("demo/pilot.csv", "item_id,label\npilot,a\npilot,b\n")
    export = space.add("demo/week1.csv", VOTES[columns])
    computed()
    export.unlink()
    rows = CUT[cut] if "annotator_id" in columns else CUT[cut].sort_values("item_id")[:150]
    space.add("demo/renamed.csv", rows[columns])
    with pytest.raises(PldlError, match=r"renamed.csv: .* --allow-shrink"):
        computed()
    assert computed(allow_shrink=True)("votes")["count"].sum() == len(rows) + 2


@pytest.mark.parametrize(
    "successor",
    [VOTES, GROWN, VOTES.assign(label=VOTES["label"].str.replace("a", "c")), GROWN[:30]],
    ids=["the same", "grown", "relabelled", "another batch"],
)
def test_a_file_may_be_renamed_or_make_way_for_another(space, successor):
    computed()
    (DATA / "demo/week1.csv").unlink()
    space.add("demo/week2.csv", successor)
    assert len(computed()("votes")) == len(successor)


def test_a_lost_key_is_not_remade_and_the_excluded_do_not_come_back(space):
    someone = computed()("roster")["annotator_id"][0]
    space.add("demo/dataset.toml", f'exclude_annotators = ["{someone}"]')
    assert len(computed()("roster")) == 5 == pipeline.inspect(DATA / "demo")["annotators"]
    key = KEY_FILE.read_text()
    KEY_FILE.unlink()
    with pytest.raises(PldlError, match=r"is missing.*backup"):
        computed()
    assert not KEY_FILE.exists()
    with pytest.raises(PldlError, match="nobody's under this key"):
        computed(new_key=True)
    with pytest.raises(PldlError, match="the key that made its results is not"):
        computed()
    shutil.rmtree(OUTPUTS)  # as in a fresh clone
    with pytest.raises(PldlError, match="nobody's under this key"):
        computed()
    KEY_FILE.write_text(key)
    assert len(computed()("roster")) == 5


def test_file_names_that_could_be_personal_are_not_stored(space):
    names = ["jane.zq@example.com", "batchZQ7X", "from ZQ Lopez", "zq/week2", "batch_987654", "4"]
    for index, name in enumerate(names):
        space.add(f"demo/{name}.csv", f"item_id,annotator_id,label\nnew{index},4,a\nnew{index},987654,b\n")
    space.add("demo/dataset.toml", 'exclude_annotators = ["987654"]')
    listed = computed()("files")["file"]
    assert listed[~listed.str.fullmatch("f[0-9a-f]{15}")].tolist() == ["week1.csv"]
    assert "zq" not in everything_in(OUTPUTS / "_store/demo").lower()
    found = command("whois", "demo", *listed[listed != "week1.csv"]).stdout
    assert [name for name in names if f"data/demo/{name}.csv" not in found] == []


@pytest.mark.parametrize(
    "name", ["Batch_4711234_batch_results.csv", "2026/week-2 (1).csv.gz", "project-3-at-2026-03-01.json", "My_set.tsv"]
)
def test_ordinary_file_names_are_shown(name):
    assert is_harmless(name, "my_set", {"2", "3", "rater1"})


def test_attributes_are_stored_sealed_and_still_reach_their_groups(space):
    people = pd.DataFrame({"annotator_id": VOTES["annotator_id"].unique(), "faith": ["zqone", "zqtwo"] * 3})
    space.add("demo/annotators.csv", people.assign(town=["zqhere"] * 3 + ["zqthere"] * 3))
    space.add("demo/week1.csv", VOTES.assign(label=["a", "b"] * 60))
    computed()
    assert "zq" not in everything_in(STORE / "demo")
    shares = computed("groups")("groups").query("label == 'a'").set_index("group")["share"]
    assert shares.to_dict() == pytest.approx({"zqone": 1, "zqtwo": 0, "zqhere": 2 / 3, "zqthere": 1 / 3})


@pytest.mark.parametrize("settings", ["", 'item = "text"\ntext = "text"'], ids=["no id", "the text as id"])
def test_an_id_cannot_be_guessed_from_what_was_masked(space, settings):
    space.add("demo/week1.csv", BY_TEXT)
    space.add("demo/dataset.toml", settings)
    first = computed()("texts")
    stored = everything_in(OUTPUTS)
    assert len(first) == len(TEXTS) and not any(text in stored or plain_hash(text) in stored for text in TEXTS[:4])
    assert file_digest(DATA / "demo/week1.csv") not in stored
    KEY_FILE.unlink()
    second = computed(new_key=True)("texts")
    assert first["text"].equals(second["text"])
    assert {*first["item_id"]} & {*second["item_id"]} == {"plain" if settings else plain_hash("plain")}


def test_plans_with_either_form_of_id_reach_their_items(space):
    space.add(
        "demo/week1.csv", pd.concat([BY_TEXT, BY_TEXT[:1].assign(text="so @tanaka今日は最悪だった、本当に最悪!")])
    )
    items = computed()("texts")
    space.add("demo/plan.csv", items.assign(annotator_id="later", label="a"))
    sent_before = [(plain_hash(TEXTS[0]), "call PHONE now"), (plain_hash(TEXTS[2]), "")]
    sent_before += [(plain_hash("so @tanaka今日は最悪だった、本当に最悪!"), "so @SOMEONE、本当に最悪!")]
    earlier = pd.DataFrame(sent_before, columns=["item_id", "text"]).assign(annotator_id="earlier", label="b")
    space.add("demo/plan-old.csv", earlier)
    space.add("demo/items.csv", f"item_id,gold\n{plain_hash(TEXTS[1])},b\n")
    read = computed("counts")
    assert read("texts", "ingest").equals(items)
    counts = read("counts").assign(gold=read("items", "ingest")["gold"])
    assert sorted(counts[["n_a", "n_b", "gold"]].to_numpy().tolist()) == [
        [2, 1, -1],
        [2, 4, -1],
        [3, 3, -1],
        [4, 3, -1],
        [5, 1, 1],
        [6, 1, -1],
    ]
    (DATA / "demo/week1.csv").unlink()  # the plans outlive the export
    assert computed()("texts").query("text == 'call PHONE now'")["item_id"].isin(items["item_id"]).all()


def test_commands_on_files_use_the_workspaces_key_or_the_users_own(space, tmp_path, monkeypatch):
    export = space.add("demo/week1.csv", BY_TEXT)
    ids = computed()("texts")["item_id"]
    monkeypatch.chdir(tmp_path)
    assert read_corpus(export).items["item_id"].equals(ids)
    own = read_corpus(BY_TEXT).items["item_id"]
    assert {*own} & {*ids, *map(plain_hash, TEXTS)} == {plain_hash("plain")}
    assert sorted(next(text_batches(pd.DataFrame({"text": TEXTS})))[0]) == own.tolist()
    ids.to_frame().assign(label="a").to_csv("plan.csv", index=False)
    with pytest.raises(PldlError, match="the key that made the plan"):
        read_corpus([shutil.copy(export, "copy.csv"), "plan.csv"])


def test_history_follows_items_to_their_keyed_ids(space, monkeypatch):
    space.configure(estimates={"method": "shrinkage", "models": ""}, predictors={"models": ""})
    space.configure(clustering={"models": ""})
    space.add("demo/week1.csv", BY_TEXT)
    with monkeypatch.context() as earlier_version:
        earlier_version.setattr("pipeline.ingest.read.concealed", lambda corpus, *_: corpus)
        computed("changes")
        space.add("demo/week2.csv", BY_TEXT[:1].assign(annotator_id="later"))
        before = {name: computed("changes")(name) for name in ("changes", "history", "now")}
    assert plain_hash(TEXTS[0]) in {*before["now"]["item_id"]}
    space.add("demo/dataset.toml", "")  # to have it read again
    read = computed("changes")
    assert read("changes").equals(before["changes"]) and read("history")["time"].equals(before["history"]["time"])
    assert plain_hash(TEXTS[0]) not in everything_in(STORE / "demo/changes")
    KEY_FILE.unlink()
    read = computed("changes", new_key=True)
    assert read("changes") is None and len(read("history")) == 2


def test_every_codec_reads_or_is_refused(tmp_path):
    (path := tmp_path / "v.csv").write_text("item_id,text,label\n1,one,a\n2,two,b\n")
    for reader in (read_corpus, lambda *file, **options: list(text_batches(*file, **options))):
        for name in ("hex", "base64", "rot13", "zip", "undefined", "none such", "\0"):
            with pytest.raises(PldlError, match="unknown encoding"):
                reader(path, encoding=name)
    for name in {*encodings.aliases.aliases.values(), "idna", "punycode", "unicode_escape"}:
        with suppress(PldlError):
            assert len(read_corpus(path, encoding=name).items) == 2
