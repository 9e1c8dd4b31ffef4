"""Commands that work on a workspace."""

import sys
from pathlib import Path

import click

from pipeline.errors import PldlError

datasets_argument = click.argument("datasets", nargs=-1)


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Make a new workspace, with a simulated example."""
    from pipeline.simulate import write_example
    from tasks.settings import FILE, default_file
    from tasks.sources import DATA, OUTPUTS

    if (folder / FILE).exists():
        raise PldlError(f"{folder / FILE} exists, so this is a workspace already")
    (folder / OUTPUTS).mkdir(parents=True, exist_ok=True)
    if not (folder / DATA / "example").exists():
        write_example(folder / DATA / "example")
    (folder / FILE).write_text(default_file())
    click.echo(f"Made a workspace in {folder}. Put your exports in {folder / DATA}/NAME/, then run `pldl run` there.")


@click.command()
@click.argument("name")
@click.option(
    "--from", "local", type=click.Path(exists=True, file_okay=False, path_type=Path), help="Read a local copy."
)
def fetch(name: str, local: Path | None) -> None:
    """Get a public dataset into data/, checked by sha256.

    NAME is jobs (nine label sets), facebook, weather or vader.
    """
    from pipeline.public.fetch import SOURCES, fetch
    from tasks.settings import read_settings
    from tasks.sources import DATA

    read_settings()
    click.echo("\n".join(map(str, fetch(name, DATA, local))))
    click.echo(f"Credit and terms: {SOURCES[name]['credit']}.", err=True)


@click.command()
@datasets_argument
@click.option("--watch", is_flag=True, help="Keep running: start again once files have changed and settled.")
@click.option(
    "--workers", type=click.IntRange(1), default=1, metavar="N", help="Stages to run at once; they share the cores."
)
@click.option("--scheduler", metavar="URL", help="A luigid through which to share the run with other workers.")
@click.option("--allow-shrink", is_flag=True, help="Confirm that files which have lost rows are meant to.")
@click.option("--new-key", is_flag=True, help="Confirm that the pseudonym key is lost or changed, and go on.")
def run(
    datasets: tuple[str, ...], watch: bool, workers: int, scheduler: str | None, allow_shrink: bool, new_key: bool
) -> None:
    """Bring results up to date, computing only what is stale.

    Results go to outputs/DATASET/, and outputs/index.html links every report. A dataset that fails keeps its
    earlier results and does not stop the others; the exit code is then 1.
    """
    if watch:
        from tasks.watch import watch as keep_running

        arguments = ["--workers", str(workers), *(["--scheduler", scheduler] if scheduler else [])]
        confirmations = ["--allow-shrink"] * allow_shrink + ["--new-key"] * new_key
        keep_running([Path(name).name for name in datasets], arguments, confirmations)
    from tasks.run import running

    with running(datasets, shared=bool(scheduler), allow_shrink=allow_shrink, new_key=new_key) as current:
        from tasks.luigi_tasks import build

        succeeded = build(current, workers=workers, scheduler=scheduler)
        click.echo(current.summary(), nl=False)
    sys.exit(0 if succeeded else 1)


@click.command()
@datasets_argument
def status(datasets: tuple[str, ...]) -> None:
    """Say what is fresh, what is stale and why. Computes nothing."""
    from tasks.run import Snapshot
    from tasks.sources import dataset_names

    snapshot = Snapshot(dataset_names(datasets))
    for name, store in snapshot.stores.items():
        dataset = snapshot.datasets[name]
        file_names = {dataset.part(path): str(path) for path in dataset.files}
        reasons = {stage: store.staleness(stage) for stage in store.stages}
        stale = sum(map(bool, reasons.values()))
        click.echo(f"{name}: " + (f"{stale} of {len(reasons)} stages are stale" if stale else "up to date"))
        for stage, reason in reasons.items():
            record = store.record(stage)
            fresh = f"left out: {record.left_out}" if record and record.left_out else "fresh"
            click.echo(f"  {stage:34}" + (f"stale: {reason.describe(file_names)}" if reason else fresh))
    for name, problem in snapshot.unreadable.items():
        raise PldlError(f"{name}: {problem}")


@click.command()
@click.argument("dataset")
@click.argument("pseudonyms", metavar="[PSEUDONYM]...", nargs=-1)
def whois(dataset: str, pseudonyms: tuple[str, ...]) -> None:
    """Map pseudonyms back to annotator ids, to pay or block a worker.

    A file's pseudonym, as the report lists it, gives the file's name.
    This needs the raw files and the workspace's key. It prints CSV, and stores nothing.
    """
    import pandas as pd

    from pipeline.ingest.read import read_corpus
    from pipeline.output import csv_text
    from pipeline.pseudonyms import KEY_FILE, Key, pseudonym, read_key
    from pipeline.store.snapshot import file_token
    from tasks.sources import DATA, dataset_names, list_files

    (name,), key = dataset_names([dataset]), read_key()
    if key is None:
        raise PldlError(f"no {KEY_FILE} here; without the key that made them, pseudonyms cannot be mapped back")
    files = {file_token(key, str(path.relative_to(DATA / name))): str(path) for path in list_files(name)}
    ids = read_corpus(DATA / name, Key(key, is_known=True), exclude_annotators=[]).annotators["annotator_id"]
    known = {pseudonym(key, each): each for each in ids}
    for stranger in set(pseudonyms) - known.keys() - files.keys():
        raise PldlError(f"nobody in {name} has the pseudonym {stranger!r}")
    rows = [(each, files.get(each) or known[each]) for each in pseudonyms or sorted(known)]
    click.echo(csv_text(pd.DataFrame(rows, columns=["pseudonym", "annotator_id"])), nl=False)


@click.command()
@click.argument("dataset")
@click.option("--budget", required=True, type=click.IntRange(1, 10**9), metavar="N", help="How many votes to buy.")
@click.option("-o", "--output", type=click.Path(path_type=Path), metavar="OUT", help="A .csv or .parquet file.")
def plan(dataset: str, budget: int, output: Path | None) -> None:
    """Say which items should get the next N votes.

    The plan is a CSV with item_id, new_votes and text, ready to upload. Keep item_id as an input field, and the
    export that comes back reaches the same items. The expected gain and advice go to standard error.
    Where the votes cannot tell that choosing among the items would do better, the new ones are spread evenly.
    """
    from pipeline.output import check_destination, csv_text, write_table
    from pipeline.planning.plan import describe, outlook, plan_table
    from tasks.run import running
    from tasks.sources import DATA

    if output:
        check_destination(output, [DATA])
    with running([dataset]) as current:
        from tasks.luigi_tasks import build

        if not build(current, ("vote-value", "learning-curves")) or not current.stores:
            sys.exit(1)
        (store,) = current.stores.values()
        value = store.read("vote-value", "vote_value")
        table = plan_table(value, store.read("ingest", "texts"), budget)
        curves = store.read("vote-value", "error_curve"), store.read("learning-curves", "learning_curves")
    if output:
        write_table(table, output)
    else:
        click.echo(csv_text(table), nl=False)
    click.echo(describe(outlook(value, table), *curves), err=True)


@click.command()
@click.argument("deleted", metavar="[DATASET]...", nargs=-1)
def gc(deleted: tuple[str, ...]) -> None:
    """Remove intermediates that no current result needs.

    That is: debris of interrupted runs, stages that the settings no longer have, and everything computed from a
    dataset whose folder has been deleted. To withdraw a file or an item, remove it, `pldl run`, and then this.

    Where data/ could be storage that is not mounted, nothing is removed until you name the deleted datasets.
    """
    from tasks.collect_garbage import collect_garbage

    click.echo(f"Freed {collect_garbage(deleted) / 1e6:,.1f} MB.")


COMMANDS = [init, fetch, run, status, gc, plan, whois]
