"""The `pldl` command. Commands import what they need when they run, so that `--help` is instant."""

import gc
import io
import sys

import click

from pipeline.errors import PldlError, describe
from tasks import file_commands, people_commands, workspace_commands
from tasks.console import show_progress


@click.group(
    commands=[*workspace_commands.COMMANDS, *file_commands.COMMANDS, *people_commands.COMMANDS],
    context_settings={"max_content_width": 110, "help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="pldl")
def pldl() -> None:
    """From a few crowd votes per item to how a whole population would label it.

    To begin: `pldl init DIR`, put your exports in DIR/data/NAME/, and `pldl run` there.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    show_progress()
    try:
        pldl()
    except (PldlError, OSError, MemoryError) as error:
        sys.exit(f"error: {describe(error)}")
    finally:
        gc.freeze()  # spares the collection at exit
