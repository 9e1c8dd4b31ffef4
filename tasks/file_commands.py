"""Commands that work on files, with no workspace."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pipeline.catalogue import ENGINES, ESTIMATES, PREDICTORS, WORKER_MODELS


def split_at_commas(_context: click.Context, _option: click.Parameter, value: str | None) -> list[str] | None:
    return [part.strip() for part in value.split(",")] if value else None


existing_path = click.Path(exists=True, path_type=Path)
table_output = click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), metavar="OUT", help="A .csv or .parquet file."
)
item_option = click.option("--item", metavar="COLUMN", help="The column that identifies the item.")
text_option = click.option("--text", metavar="COLUMN", help="The column that holds the item's text.")
encoding_option = click.option("--encoding", metavar="NAME", help="For text that is not UTF-8, UTF-16 or Windows-1252.")
encoder_option = click.option(
    "--encoder", metavar="NAME", help="An ONNX sentence encoder: a Hugging Face name, a folder, or none."
)
seed_option = click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, show_default=True)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_READING = [
    click.argument("files", metavar="FILE...", nargs=-1, required=True, type=existing_path),
    item_option,
    click.option("--annotator", metavar="COLUMN", help="The column that identifies the annotator."),
    click.option("--label", metavar="COLUMN", help="The column or question that holds the vote."),
    text_option,
    click.option("--annotator-columns", metavar="GLOB", help="A wide table's columns, one per annotator: 'rater_*'."),
    click.option(
        "--count-columns", metavar="GLOB", help="A wide table's columns of votes per label: 'n_*' or 'yes,no'."
    ),
    click.option("--annotator-from-file", is_flag=True, default=None, help="Each file's name is its annotator."),
    click.option("--separator", metavar="TEXT", help="What joins the choices of a multi-select answer."),
    click.option("--labels", metavar="A,B,...", callback=split_at_commas, help="Every label, in order."),
    click.option("--ordinal/--nominal", default=None, help="Whether the labels' order is a scale. [default: detected]"),
    click.option("--cumulative/--no-cumulative", default=None, help="Whether later files repeat earlier ones' votes."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    encoding_option,
]


def reads_votes(command: Callable) -> Callable:
    for decorate in reversed(_READING):
        command = decorate(command)
    return command


@click.command()
@reads_votes
@json_option
def inspect(files: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Show what is read from annotation files or a data folder, and what is left out."""
    from pipeline.api import inspect
    from pipeline.report.inspection import describe

    found = inspect(files, **options)
    click.echo(json.dumps(found, indent=1) if as_json else describe(found))


@click.command()
@reads_votes
@json_option
@seed_option
def agreement(files: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Measure how often two people's answers differ, and Krippendorff's alpha."""
    from pipeline.api import agreement
    from pipeline.report.agreement import describe

    found = agreement(files, **options)
    click.echo(json.dumps(found, indent=1) if as_json else describe(found))


@click.command()
@reads_votes
@table_output
@click.option("--method", type=click.Choice(list(ESTIMATES)), default="auto", show_default=True)
@click.option("--engine", type=click.Choice(ENGINES), default="fast", show_default=True, help="For the clusterings.")
@click.option("--restarts", type=click.IntRange(1), help="For the clusterings.  [default: 100]")
@click.option("--full", is_flag=True, help="For the clusterings: the whole search, even on large data.")
@encoder_option
@seed_option
def estimate(files: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Estimate how the whole population would label each item."""
    from pipeline.api import estimate
    from pipeline.output import check_destination, write_table

    check_destination(output, files)
    write_table(estimate(files, **options), output)


@click.command()
@reads_votes
@table_output
@click.option("--method", type=click.Choice(list(WORKER_MODELS)), default="auto", show_default=True)
@seed_option
def aggregate(files: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Infer one true label per item, allowing for each annotator's errors."""
    from pipeline.api import aggregate
    from pipeline.output import check_destination, write_table

    check_destination(output, files)
    write_table(aggregate(files, **options), output)


@click.command()
@reads_votes
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), metavar="MODEL", help="A folder.")
@click.option("--model", type=click.Choice(list(PREDICTORS)), default="auto", show_default=True)
@encoder_option
@click.option("--transformer", metavar="NAME", help="For finetune: a Hugging Face name or a folder.")
@click.option("--epochs", type=click.IntRange(1), help="For cnn and lstm.  [default: 25]")
@click.option("--vectors", type=click.Path(exists=True, dir_okay=False), help="For cnn and lstm: a GloVe file.")
@seed_option
def train(files: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Train a predictor from text to the population's distribution, and save it."""
    from pipeline.api import train
    from pipeline.predictors.manifest import check_model_destination

    check_model_destination(output)
    model = train(files, **options)
    model.save(output)
    click.echo(f"Saved {model.name} to {output}, trained on {model.scores['items']:,} items.")
    if scores := model.scores.get("validation"):
        click.echo(
            "KL on validation items: {kl:.3f}, against {constant_kl:.3f} when ignoring the text.".format(**scores)
        )


@click.command()
@click.argument("model", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@table_output
@click.option("--triage", metavar="LABEL", help="Rank the texts by this label's probability.")
@item_option
@text_option
@encoding_option
def predict(model: Path, file: Path, output: Path, **options: Any) -> None:
    """Predict the population's distribution for each text.

    FILE has the columns item_id and text, and may be larger than memory.
    """
    from pipeline.api import predict_batches
    from pipeline.output import check_destination, write_table

    check_destination(output, [file])
    write_table(predict_batches(model, file, **options), output)


COMMANDS = [inspect, agreement, estimate, aggregate, train, predict]
