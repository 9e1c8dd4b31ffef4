"""Every model by its public name. Entries are strings, so that naming a model imports nothing."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from pipeline.errors import PldlError, listing, unknown

CLUSTERINGS = {
    "multinomial": "pipeline.pooling.multinomial:MultinomialMixture",
    "gaussian": "pipeline.pooling.gaussian:GaussianMixture",
    "lda": "pipeline.pooling.lda:LatentDirichlet",
    "finite": "pipeline.pooling.finite:FiniteMixture",
    "dirichlet-process": "pipeline.pooling.dirichlet_process:DirichletProcessMixture",
}
ESTIMATES = {
    "auto": "pipeline.estimates.auto:Auto",
    "posterior": "pipeline.estimates.posterior:Posterior",
    "shrinkage": "pipeline.estimates.shrinkage:Shrinkage",
    "neighborhood": "pipeline.estimates.neighborhood:Neighborhood",
    "text-clusters": "pipeline.estimates.text_clusters:TextClusters",
    **CLUSTERINGS,
}
ESTIMATES_WITH_TEXT = ("auto", "posterior", "text-clusters")
WORKER_MODELS = {
    "auto": "pipeline.workers.auto:Auto",
    "majority": "pipeline.workers.majority:Majority",
    "honest": "pipeline.workers.honest:Honest",
    "biased": "pipeline.workers.biased:Biased",
    "community": "pipeline.workers.community:Community",
    "community-words": "pipeline.workers.community_words:CommunityWords",
}
WORKER_MODELS_WITH_WORDS = ("auto", "community-words")
NETWORKS = {
    "cnn": "pipeline.predictors.cnn:CNN",
    "lstm": "pipeline.predictors.lstm:LSTM",
}
PREDICTORS = {
    "auto": "pipeline.predictors.blend:Blend",
    "constant": "pipeline.predictors.constant:Constant",
    "ngram": "pipeline.predictors.blend:Ngram",
    "encoder": "pipeline.predictors.blend:Encoder",
    "words": "pipeline.predictors.words:Words",
    "finetune": "pipeline.predictors.finetune:Finetune",
    **NETWORKS,
}
# What a predictor needs beside texts and counts.
PREDICTOR_NEEDS = {
    "auto": ("embeddings",),
    "encoder": ("embeddings",),
    "words": ("votes",),
    "finetune": ("embeddings", "transformer"),
    **dict.fromkeys(NETWORKS, ("epochs", "vectors")),
}
DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9:onnx/model_quantized.onnx"
DEFAULT_TRANSFORMER = "intfloat/e5-small-v2@ffb93f3bd4047442299a41ebb6fa998a38507c52"
NO_ENCODER = "none"
VOTE_TARGETS = ("majority", "repeated", "raw")
ENGINES = ("fast", "library")
SPLITS = ("broad", "deep")

PAPER_NAMES = {
    "majority": "Maj",
    "repeated": "Rept",
    "raw": "Prob",
    "multinomial": "M",
    "gaussian": "G",
    "lda": "L",
    "finite": "F",
    "dirichlet-process": "DP",
}


def find(entries: Mapping[str, str], name: str, kind: str = "method") -> Any:
    if name not in entries:
        raise PldlError(unknown(kind, name, entries))
    return resolve_name(entries[name])


def build(
    entries: Mapping[str, str], name: str, kind: str, offered: Mapping[str, Any], chosen: Mapping[str, Any]
) -> Any:
    """The model of that name, with the `offered` settings that it has, and all that the user has `chosen`.

    A choice that it cannot honour is refused. None stands for no choice.
    """
    model = find(entries, name, kind).taking(**offered)
    chosen = {setting: value for setting, value in chosen.items() if value is not None}
    if others := [setting for setting in chosen if setting not in model.get_params()]:
        raise not_taken(kind, name, others)
    return model.set_params(**chosen)


def not_taken(kind: str, name: str, settings: list[str]) -> PldlError:
    return PldlError(
        f"the {kind} {name} does not take {listing(settings)}; leave that out, or choose a {kind} that does"
    )
