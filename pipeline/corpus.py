"""One label set, as every model sees it."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pipeline.counts import count_votes
from pipeline.errors import PldlError
from pipeline.runtime import log

SMALLEST_GROUP = 3


@dataclass(frozen=True)
class Corpus:
    """Items, annotators and labels are referred to by position. Nothing here depends on the order of the input.

    labels : `label`, and `ordinal`: whether their order is a scale (missing where the user has not said).
        `loose_ticks` is there, and true, where multi-select answers came without annotator ids.
    items : `item_id` in sorted order, `split` as given or blank, `gold` or -1.
    texts : `item_id`, anonymized `text` or blank.
    votes : `item`, `annotator` or -1, `label`, `count`; sorted.
    controls : votes on control questions, with `annotator`, `label`, `gold`.
    annotators : `annotator_id` as in the input, then any groups.
    """

    labels: pd.DataFrame
    items: pd.DataFrame
    texts: pd.DataFrame
    votes: pd.DataFrame
    controls: pd.DataFrame
    annotators: pd.DataFrame
    files: list[dict] = field(default_factory=list)
    skipped: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def label_names(self) -> list[str]:
        return self.labels["label"].tolist()

    def counts(self) -> np.ndarray:
        return count_votes(self.votes, len(self.items), len(self.labels))

    def attributes(self, smallest_group: int = SMALLEST_GROUP) -> pd.DataFrame:
        """The annotators' attributes. A value that few share, such as an e-mail address, would say who they are."""
        groups = self.annotators.drop(columns="annotator_id")
        for name, values in groups.items():
            groups[name] = values.where(values.map(values.value_counts()) >= smallest_group, "")
        return groups.loc[:, (groups != "").any()]

    def check_and_warn(self) -> None:
        """Refuse what no model can use, and pass on what the user should know about the reading."""
        if len(self.labels) < 2:
            raise PldlError(
                f"{self.files[0]['file']}: every vote is {self.label_names[0]!r}; a distribution needs two labels, "
                "so check the label column or declare the others"
            )
        self.warn()

    def warn(self) -> None:
        for note in dict.fromkeys([*self.notes, *(note for file in self.files for note in file["notes"])]):
            log.warning(f"note: {note}")


def votes_on(votes: pd.DataFrame, items: np.ndarray) -> pd.DataFrame:
    """The votes on these items, with `item` renumbered to the position among them.

    Annotators are ordered anew, so nothing of the votes on other items carries over.
    """
    position = pd.Index(items).get_indexer(votes["item"])
    kept = votes.assign(item=position.astype(np.int32))[position >= 0]
    named = kept["annotator"].to_numpy() >= 0
    cells = kept["item"].to_numpy(np.int64) * 1000 + kept["label"].to_numpy()
    order = order_by_votes(kept["annotator"].to_numpy()[named], cells[named], votes["annotator"].max() + 1)
    kept["annotator"] = pd.Index(order).get_indexer(kept["annotator"]).astype(np.int32)
    return kept.sort_values(["item", "annotator", "label"], ignore_index=True)


def order_by_votes(annotator: np.ndarray, cell: np.ndarray, annotators: int) -> np.ndarray:
    """The annotators who voted, ordered by a digest of their votes.

    An order by id would leak the ids, and one by pseudonym would let the key change results.
    """
    digests = np.zeros(annotators, np.uint64)
    np.add.at(digests, annotator, pd.util.hash_array(cell + 1))
    voted = np.flatnonzero(np.bincount(annotator, minlength=annotators))
    return voted[np.argsort(digests[voted], kind="stable")]
