"""A predictor with all that is needed to use it elsewhere: labels, anonymization rules and scores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pipeline.catalogue import NO_ENCODER, PREDICTORS, build, find
from pipeline.counts import mean_distribution, shares
from pipeline.errors import NotApplicable, PldlError, listing
from pipeline.evaluation.metrics import accuracy, kl
from pipeline.ingest.anonymize import RULES, Rule, anonymize
from pipeline.ingest.column import text_array
from pipeline.predictors.base import Extras, Predictor
from pipeline.predictors.manifest import MANIFEST, check_model_destination, damaged, read_manifest, write_manifest
from pipeline.predictors.seen import Seen, warn_of_seen
from pipeline.scale import is_ordinal
from pipeline.store.atomic import replacing
from pipeline.texts import checked_texts

PROBE = "'=a\r\0 http://a.example/b @c u/def 1.2.3.4 a:b:c 555-0100"  # gives every anonymization rule its clue


@dataclass
class Model:
    """What `pipeline.train` returns, and `Model.load` reads back.

    Attributes
    ----------
    name : the kind of predictor, as `train` was given it.
    labels : the labels, in the order of `predict_proba`'s columns.
    scores : the `items` and `votes` trained on and, under `validation`, the scores on held-out training items.
    """

    name: str
    predictor: Predictor
    labels: list[str]
    scores: dict[str, Any] = field(default_factory=dict)
    rules: Sequence[Rule] = RULES
    seen: Seen = field(default_factory=Seen, repr=False)

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """The population's distribution for each text in a list, as an array of (texts, labels).

        Texts are anonymized first, as the training texts were. A warning is logged if any were trained on.
        """
        predicted, seen = self.predict_and_count_seen(checked_texts(texts))
        warn_of_seen(seen, len(predicted))
        return predicted

    def predict_and_count_seen(self, texts: Sequence[str]) -> tuple[np.ndarray, int]:
        """The predictions, and how many of the texts were trained on."""
        anonymized = anonymize(text_array(texts), self.rules).to_pylist()
        return self.predictor.predict_proba(anonymized), self.seen.count(anonymized)

    def save(self, folder: str | Path) -> None:
        """Write the model as a folder. One that exists must be empty, or hold an earlier model and nothing else."""
        check_model_destination(Path(folder))
        with replacing(Path(folder).resolve()) as draft:
            draft.mkdir()
            self.predictor.save(draft)
            self.seen.save(draft)
            write_manifest(draft, predictor=self.name, labels=self.labels, scores=self.scores, anonymization=self.rules)

    @classmethod
    def load(cls, folder: str | Path) -> "Model":
        """Read a folder that `save` or `pldl train` wrote. It is tried on one text, so that damage shows here."""
        folder = Path(folder)
        manifest = read_manifest(folder)
        name, labels = manifest["predictor"], manifest["labels"]
        if missing := [file for file in manifest["files"] if not (folder / file).exists()]:
            raise damaged(folder, f"it lacks {listing(missing)}")
        if name not in PREDICTORS:
            raise damaged(folder, f"{MANIFEST} names the unknown predictor {listing([name])}")
        kind = find(PREDICTORS, name)
        try:
            model = cls(
                name, kind.load(folder), labels, manifest["scores"], manifest["anonymization"], Seen.load(folder)
            )
            (tried,), _ = model.predict_and_count_seen([PROBE])
        except (PldlError, MemoryError, PermissionError):
            raise
        except Exception as error:  # NumPy, Keras, PyTorch and Arrow each have their own
            raise damaged(
                folder, f"its weights or anonymization rules cannot be used ({type(error).__name__})"
            ) from None
        if len(tried) != len(labels):
            raise damaged(folder, f"{MANIFEST} lists {len(labels)} labels, and the weights are for {len(tried)}")
        if not np.isclose(tried.sum(), 1):
            raise damaged(folder, "its weights give no distribution")
        return model


def make_predictor(name: str, seed: int, **settings: Any) -> Predictor:
    """Refuses the settings that this predictor does not take. To go without an encoder is open to all."""
    offered = {"encoder": settings.pop("encoder")} if settings.get("encoder") == NO_ENCODER else {}
    return build(PREDICTORS, name, "model", offered | {"seed": seed}, settings)


def fit_model(
    name: str, predictor: Predictor, texts: Sequence[str], counts: np.ndarray, labels: pd.DataFrame, extras: Extras
) -> Model:
    """Fit the predictor of that name to anonymized texts, and score it on those that it held out."""
    if len(texts) < 2:
        raise NotApplicable("too few items have both text and votes to train on")
    if "ordinal" in predictor.get_params():
        predictor.set_params(ordinal=is_ordinal(labels, counts))
    predictor.fit(texts, counts, extras)
    scores: dict[str, Any] = {"items": len(texts), "votes": int(counts.sum())}
    if predictor.held_out_ is not None:
        rows = ~np.isnan(predictor.held_out_[:, 0])
        raw, predicted = shares(counts[rows]), predictor.held_out_[rows]
        scores["validation"] = {
            "kl": float(kl(raw, predicted).mean()),
            "constant_kl": float(kl(raw, mean_distribution(counts)).mean()),
            "accuracy": float(accuracy(raw, predicted).mean()),
        }
    return Model(name, predictor, labels["label"].tolist(), scores, seen=Seen(texts))
