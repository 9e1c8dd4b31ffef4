"""Commands that say who the annotators are, with no workspace."""

from pathlib import Path
from typing import Any

import click

from tasks.file_commands import reads_votes, seed_option, split_at_commas, table_output


@click.command()
@reads_votes
@table_output
@seed_option
def annotators(files: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Describe each annotator, and flag those whose votes say nothing or repeat someone else's."""
    from pipeline.output import check_destination, write_table
    from pipeline.people import annotators

    check_destination(output, files)
    write_table(table := annotators(files, **options), output)
    click.echo(
        f"Of {len(table):,} annotators, {table['uninformative'].sum():,} are shown to be uninformative and "
        f"{table['copies'].sum():,} to repeat someone else. The reasons are in {output}."
    )


@click.command()
@reads_votes
@click.option("--groups", metavar="A,B,...", callback=split_at_commas, help="The columns that describe the annotator.")
@table_output
def groups(files: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Compare how groups of annotators label.

    The groups come from --groups, or from annotators.csv in a dataset's folder.
    """
    from pipeline.errors import listing
    from pipeline.output import check_destination, write_table
    from pipeline.people import groups

    check_destination(output, files)
    write_table(table := groups(files, **options), output)
    if table["differs"].any():
        click.echo(
            f"Some groups differ by more than noise, by {listing(table.query('differs')['attribute'].unique())}."
        )
    elif table["difference"].isna().all():
        click.echo("The votes cannot tell: no item was labelled by two groups.")
    else:
        click.echo("No group differs from the others by more than noise.")


COMMANDS = [annotators, groups]
