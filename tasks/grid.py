"""The one place that expands a dataset and the settings into stages."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from pipeline.catalogue import (
    CLUSTERINGS,
    ESTIMATES,
    ESTIMATES_WITH_TEXT,
    NETWORKS,
    PREDICTOR_NEEDS,
    PREDICTORS,
    SPLITS,
    VOTE_TARGETS,
    WORKER_MODELS,
    WORKER_MODELS_WITH_WORDS,
)
from pipeline.errors import PldlError
from pipeline.store.code import ROOT, library_version
from pipeline.store.digests import file_digest
from pipeline.store.stage import Input, Stage
from tasks.settings import FILE, Settings
from tasks.sources import KEY_PART, OUTPUTS, Dataset

PUBLISH = "publish"
COUNTS: dict[str, Any] = {"counts": Input("counts", "counts")}
EMBEDDINGS = {name: Input("embeddings", name, optional=True) for name in ("embeddings", "encoder")}
PREDICTED = {"predicted": Input("text-prior", "predicted", optional=True)}

# Published under tables/, by the stage that makes them.
TABLES = {
    "ingest": ("skipped", "files"),
    "counts": ("label_stats", "multi_select"),
    "clusters": ("clusters",),
    "prediction": ("prediction", "calibration", "triage", "confusion", "leaks"),
    "worker-models": ("worker_models", "convergence", "telling_words"),
    "verdict": ("verdict",),
    "vote-value": ("vote_value", "error_curve", "next_votes", "outlook"),
    "learning-curves": ("learning_curves",),
    "communities": ("communities",),
    "annotators": ("uninformative", "copies"),
    "contested": ("contested", "agreement", "disagreement", "label_mix"),
    "changes": ("changes", "moved", "label_drift", "history"),
    "cluster-examples": ("cluster_profiles", "cluster_examples"),
    "groups": ("groups", "group_items"),
}
SUMMARY_TABLES = ("label_stats", "clusters", "multi_select", "prediction", "verdict", "worker_models")
REPORTED_LIBRARIES = ("pldl", "numpy", "pandas", "numba", "scikit-learn", "keras", "jax", "onnxruntime", "luigi")
TEMPLATES = ROOT / "pipeline/report/templates"
FILES = {
    "report.html": Input("report", "report"),
    "answers.json": Input("report", "answers"),
    "distributions.parquet": Input("distributions", "distributions"),
    "items.parquet": Input("items", "items"),
    "labels.parquet": Input("labels", "labels", optional=True),
    "annotators.parquet": Input("annotators", "annotators", optional=True),
    "model": Input("model", "model", optional=True),
    "summary.txt": Input("summary", "summary"),
}


def stages(dataset: Dataset, settings: Settings, allow_shrink: bool = False) -> list[Stage]:
    """In an order in which each stage follows its inputs."""
    computing = [
        *_votes(dataset, settings, allow_shrink),
        *_clusters(settings),
        *_estimates(settings),
        *_workers(dataset, settings),
        *_prediction(settings),
        *_highlights(dataset, settings),
    ]
    return [*computing, *_results(dataset.name, computing, settings)]


def _votes(dataset: Dataset, settings: Settings, allow_shrink: bool) -> Iterator[Stage]:
    context = {name: getattr(dataset, name) for name in ("folder", "files", "digests", "key")}
    reading = {
        "sources": dataset.digests,
        "context": context | {"allow_shrink": allow_shrink},
        "previous": ["known_files", "items", "roster", "votes"],
    }
    yield _stage("ingest", "ingest:ingest", {}, settings["ingest"], **reading)
    yield _stage("counts", "counts:count", _ingested("votes", "items", "labels"))
    yield _stage("items", "counts:assign", _ingested("items", "texts"))
    inputs = COUNTS | {"items": Input("items", "items")}
    yield _stage("split-broad", "counts:broad", inputs)
    yield _stage("split-deep", "counts:deep", inputs, settings["splits"])
    encoder = settings["predictors"]["encoder"]
    reuse = {"sources": _weights(encoder), "previous": list(EMBEDDINGS), "is_cache": True}
    yield _stage("embeddings", "embeddings:embed", _ingested("texts"), {"encoder": encoder}, **reuse)


def _clusters(settings: Settings) -> Iterator[Stage]:
    search = settings["run"] | settings["clustering"]
    models, names = search.pop("models"), []
    for split in SPLITS:
        for model in models:
            names.append(f"cluster-{split}-{model}")
            chosen = search | {"split": split, "model": model}
            yield _stage(names[-1], "clusters:cluster", _split_counts(split), chosen, [CLUSTERINGS[model]])
    yield _stage("clusters", "collect:stack", {"clusters": _each(names, "sweep")})


def _estimates(settings: Settings) -> Iterator[Stage]:
    method = settings["estimates"]["method"]
    unused = set(CLUSTERINGS) - set(settings["clustering"]["models"])
    compared = [name for name in ESTIMATES if name == method or name in set(settings["estimates"]["models"]) - unused]
    corpus = _ingested("labels", "votes", "texts") | EMBEDDINGS
    yield _stage("text-prior", "text_prior:predict", COUNTS | {"corpus": corpus}, settings["run"])
    yield _estimate("distributions", "distributions", method, COUNTS | {"corpus": PREDICTED}, settings)
    yield from (_estimate(f"trial-{name}", "trial", name, COUNTS, settings) for name in compared)
    trials = {name: Input(f"trial-{name}", "estimate", optional=True) for name in compared}
    inputs = COUNTS | {"corpus": _ingested("labels", "votes"), "estimates": trials}
    yield _stage("verdict", "estimates:compare", inputs, settings["run"] | {"method": method})
    yield _stage("vote-value", "planning:value", COUNTS | {"corpus": corpus | PREDICTED}, settings["run"])


def _estimate(stage: str, function: str, name: str, inputs: dict, settings: Settings) -> Stage:
    corpus = _ingested("labels", "votes") | (_ingested("texts") | EMBEDDINGS if name in ESTIMATES_WITH_TEXT else {})
    search = {key: value for key, value in settings["clustering"].items() if name in CLUSTERINGS and key != "models"}
    chosen = settings["run"] | search | {"method": name}
    return _stage(
        stage,
        f"estimates:{function}",
        inputs | {"corpus": corpus | inputs.get("corpus", {})},
        chosen,
        [ESTIMATES[name]],
    )


def _workers(dataset: Dataset, settings: Settings) -> Iterator[Stage]:
    corpus, chosen = _ingested("votes", "items", "labels", "controls"), settings["workers"]
    for model in chosen["models"]:
        inputs = corpus | (_ingested("texts") if model in WORKER_MODELS_WITH_WORDS else {})
        yield _stage(
            f"workers-{model}", "workers:compare", inputs, settings["run"] | {"model": model}, [WORKER_MODELS[model]]
        )
    compared = [f"workers-{model}" for model in chosen["models"]]
    yield _stage("worker-models", "collect:stack", {table: _each(compared, table) for table in TABLES["worker-models"]})
    training, method = settings["run"] | {"use_gold": chosen["use_gold"]}, chosen["method"]
    yield _stage(
        "labels", "workers:labels", corpus | _ingested("texts"), training | {"method": method}, [WORKER_MODELS[method]]
    )
    yield _stage("communities", "workers:annotators", corpus, training)
    yield _stage(
        "annotators",
        "workers:name_annotators",
        _ingested("roster") | {name: Input("communities", name) for name in ("profiles", "twins")},
    )
    secret = {"key": dataset.key.secret}
    yield _stage("groups", "attributes:groups", _ingested("votes", "items", "labels", "groups"), context=secret)


def _prediction(settings: Settings) -> Iterator[Stage]:
    training = settings["run"] | settings["networks"]
    networks, clusterings = training.pop("models"), settings["clustering"]["models"]
    targets = [target for target in training.pop("targets") if target in clusterings or target not in CLUSTERINGS]
    if training["vectors"] and not Path(training["vectors"]).is_file():
        raise PldlError(f"{FILE}: vectors names {training['vectors']}, which does not exist")
    for split in SPLITS:
        yield _stage(
            f"examples-{split}", "counts:examples", _split_counts(split) | _ingested("texts"), {"split": split}
        )
        examples = Input(f"examples-{split}", "examples")
        refined = {name: Input(f"cluster-{split}-{name}", "refined") for name in clusterings if name in targets}
        for name in (target for target in targets if target not in (*VOTE_TARGETS, *CLUSTERINGS)):
            refined[name] = Input(f"refine-{split}-{name}", "refined", optional=True)
            yield _estimate(refined[name].stage, "refine", name, _split_counts(split) | _ingested("items"), settings)
        trained = [*settings["predictors"]["models"], *(networks if targets else ())]
        for name in trained:
            if name in NETWORKS:
                inputs, chosen = {"examples": examples, "refined": refined}, {"network": name, "strategies": targets}
                weights = _weights(training["vectors"])
                yield _stage(f"{name}-{split}", "networks:train", inputs, training | chosen, [NETWORKS[name]], weights)
            else:
                yield _predictor(f"{name}-{split}", "test", name, {"examples": examples}, settings)
        predictions = {name: Input(f"{name}-{split}", "predictions", optional=True) for name in trained}
        inputs = {"examples": examples._replace(optional=True), "refined": refined, "predictions": predictions}
        yield _stage(
            f"scores-{split}", "prediction:score", _split_counts(split) | inputs, settings["run"] | {"split": split}
        )
    parts = {
        table: _each((f"scores-{split}" for split in SPLITS), table)
        for table in ("prediction", "calibration", "triage", "confusion")
    }
    yield _stage("prediction", "collect:stack", parts | {"leaks": _each((f"examples-{s}" for s in SPLITS), "leaks")})
    inputs = COUNTS | _ingested("texts") | {"prediction": Input("prediction", "prediction", optional=True)}
    curves = {"examples": Input("examples-broad", "examples")} | _ingested("labels") | EMBEDDINGS
    yield _stage("learning-curves", "learning:curves", curves, settings["run"])
    yield _predictor("model", "final", settings["predictors"]["publish"], inputs, settings)


def _predictor(stage: str, function: str, name: str, inputs: dict, settings: Settings) -> Stage:
    needs = PREDICTOR_NEEDS.get(name, ())
    inputs = inputs | _ingested("labels", *({"votes"} & set(needs))) | (EMBEDDINGS if "embeddings" in needs else {})
    chosen = {key: value for key, value in (settings["networks"] | settings["predictors"]).items() if key in needs}
    weights = _weights(chosen.get("transformer") or chosen.get("vectors", ""))
    chosen |= settings["run"] | {"predictor": name}
    return _stage(stage, f"predictors:{function}", inputs, chosen, [PREDICTORS[name]], weights)


def _highlights(dataset: Dataset, settings: Settings) -> Iterator[Stage]:
    estimated = {"distributions": FILES["distributions.parquet"]} | _ingested("texts")
    yield _stage("contested", "highlights:contested", estimated | _ingested("votes", "labels"), settings["run"])
    scores = {name: Input(name, name, optional=True) for name in ("verdict", "prediction")}
    yield _stage(
        "changes",
        "changes:changes",
        COUNTS | estimated | scores | PREDICTED | _ingested("roster"),
        settings["run"] | {"predictor": settings["predictors"]["publish"]},
        sources={KEY_PART: dataset.digests[KEY_PART]},
        context={"published_history": OUTPUTS / dataset.name / "tables/history.parquet", "key": dataset.key},
        previous=("history", "now", "before", "roster_now", "roster_before", "key"),
    )
    # The paper's best model, if it is among those that run.
    for model in sorted(settings["clustering"]["models"], key=lambda name: name != "finite")[:1]:
        clustered = {name: Input(f"cluster-broad-{model}", name) for name in ("refined", "profiles")}
        inputs = _split_counts("broad") | _ingested("texts") | clustered
        yield _stage("cluster-examples", "highlights:cluster_examples", inputs, {"model": model})


def _results(dataset: str, computing: list[Stage], settings: Settings) -> Iterator[Stage]:
    names = [stage.name for stage in computing]
    tables = {
        table: Input(stage, table, optional=True) for stage in TABLES if stage in names for table in TABLES[stage]
    }
    left_out = {name: Input(name) for name in names}
    inputs = {"tables": {name: tables[name] for name in SUMMARY_TABLES}, "left_out": left_out}
    yield Stage("summary", "pipeline.report.summary:summarise", inputs, {"dataset": dataset})
    provenance = settings | {"versions": {name: library_version(name) for name in REPORTED_LIBRARIES}}
    chosen = {"dataset": dataset, "predictor": settings["predictors"]["publish"], "provenance": provenance}
    templates = {"templates": _digest_once(TEMPLATES, ())}
    yield Stage("report", "pipeline.report.page:report", inputs | {"tables": tables}, chosen, sources=templates)
    files = FILES | {f"tables/{table}.parquet": source for table, source in tables.items()}
    yield Stage(PUBLISH, None, files, destination=OUTPUTS / dataset)


def _stage(name: str, function: str, *arguments: Any, **keywords: Any) -> Stage:
    return Stage(name, f"pipeline.stages.{function}", *arguments, **keywords)


def _ingested(*tables: str) -> dict[str, Any]:
    return {table: Input("ingest", table) for table in tables}


def _split_counts(split: str) -> dict[str, Any]:
    return {"counts": Input(f"split-{split}", "counts")}


def _each(stages: Iterable[str], output: str) -> dict[str, Input]:
    return {stage: Input(stage, output, optional=True) for stage in stages}


def _weights(setting: str) -> dict[str, str]:
    """Pretrained weights on disk are part of a key; those on a hub are named by their revision."""
    path = Path(setting)
    if not setting or not path.exists():
        return {}
    stamps = tuple(each.stat().st_mtime_ns for each in (path, *path.rglob("*")))
    return {"pretrained weights": _digest_once(path.resolve(), stamps)}


@cache
def _digest_once(path: Path, stamps: tuple[int, ...]) -> str:
    return file_digest(path)
