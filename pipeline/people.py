"""The functions that say who the annotators are. They need no workspace, so ids are the input's own."""

from typing import Unpack

import pandas as pd

from pipeline.corpus import SMALLEST_GROUP, Corpus
from pipeline.errors import PldlError
from pipeline.ingest.read import Votes, read_corpus
from pipeline.keywords import SEEDS, Reading, check_whole


def annotators(votes: Votes, seed: int = 0, **options: Unpack[Reading]) -> pd.DataFrame:
    """Describe each annotator, and flag those whose votes say nothing about the items or repeat someone else's.

    Parameters
    ----------
    votes : a DataFrame with a row per vote, a file, a list of files, or a dataset's folder. Gold labels and control
        questions are used where given.
    seed : seeds the search for communities.
    options : how to read the votes, as in `dataset.toml`, such as `annotator="worker"`.

    Returns
    -------
    A row per annotator: `annotator_id`, `votes`, `agreement` with the others beside the `usual_agreement` on the same
    items, `ability`, `community` and a `confusion` matrix. `uninformative` and `copies` are the flags, and `reason`
    puts them in words. Where the votes cannot tell, nobody is flagged.
    """
    from pipeline.scale import is_ordinal
    from pipeline.workers.ballots import Ballots
    from pipeline.workers.profiles import named, profiles

    check_whole(SEEDS, seed=seed)
    corpus = _read_with_annotators(votes, options)
    ballots = Ballots(
        corpus.votes, len(corpus.items), len(corpus.labels), corpus.items["gold"].to_numpy(), corpus.controls
    )
    found = profiles(ballots, corpus.label_names, is_ordinal(corpus.labels, corpus.counts()), seed)
    return named(found.table, found.twins, corpus.annotators["annotator_id"])


def groups(votes: Votes, **options: Unpack[Reading]) -> pd.DataFrame:
    """Compare how groups of annotators label, such as by age or by platform.

    Parameters
    ----------
    votes : a dataset's folder with an `annotators.csv`; or a DataFrame or files whose columns describe the annotator.
    options : how to read the votes, as in `dataset.toml`. `groups=["gender", "age"]` names those columns.

    Returns
    -------
    A row per `attribute`, `group` of three annotators or more, and `label`: the `share` of the group's votes, and its
    `difference` from the other groups on the items that both labelled, each with `_lo` and `_hi`. `differs` allows for
    all the comparisons: where no group differs, it is true anywhere in under 5% of datasets.
    """
    from pipeline.workers.groups import compare_groups

    corpus = _read_with_annotators(votes, options)
    if (attributes := corpus.attributes()).empty:
        raise PldlError(
            f"{corpus.files[0]['file']}: no attribute has a value that {SMALLEST_GROUP} annotators share; "
            "name the columns that describe the annotator with --groups, or give a folder with an annotators.csv"
        )
    return compare_groups(attributes, corpus.votes, corpus.items["item_id"], corpus.label_names)[0]


def _read_with_annotators(votes: Votes, options: Reading) -> Corpus:
    corpus = read_corpus(votes, **options)
    corpus.check_and_warn()
    if corpus.annotators.empty:
        raise PldlError(f"{corpus.files[0]['file']}: the votes have no annotator ids; set --annotator")
    return corpus
