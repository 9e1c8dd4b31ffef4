"""`luigi.cfg`: every setting, its default and its meaning."""

import configparser
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.catalogue import (
    CLUSTERINGS,
    DEFAULT_ENCODER,
    DEFAULT_TRANSFORMER,
    ENGINES,
    ESTIMATES,
    NETWORKS,
    PREDICTORS,
    VOTE_TARGETS,
    WORKER_MODELS,
)
from pipeline.errors import PldlError, unknown

FILE = Path("luigi.cfg")
Settings = dict[str, dict[str, Any]]


class Setting(NamedTuple):
    default: Any
    meaning: str
    choices: Sequence[str] = ()
    least: float = 1


TEXT_MODELS = [name for name in PREDICTORS if name not in ("constant", *NETWORKS)]
SETTINGS = {
    "run": {
        "seed": Setting(0, "Seeds every restart, network and resampling.", least=0),
    },
    "sources": {
        "settle_seconds": Setting(1, "A file that changes again within this time is still being written.", least=0),
    },
    "ingest": {
        "smallest_group": Setting(3, "An annotator attribute is dropped unless this many annotators share its value."),
    },
    "splits": {
        "deep_votes": Setting(50, "Items with at least this many votes are the Deep split's test set."),
    },
    "clustering": {
        "models": Setting(list(CLUSTERINGS), "The paper's M, G, L, F and DP.", list(CLUSTERINGS)),
        "restarts": Setting(100, "Seeded starts for each number of clusters."),
        "engine": Setting("fast", "fast, or library for bnpy, gensim and scikit-learn.", ENGINES),
        "full": Setting(False, "Run the whole search even on large data."),
    },
    "networks": {
        "models": Setting(list(NETWORKS), "Leave empty to train none.", list(NETWORKS)),
        "targets": Setting(
            [*VOTE_TARGETS, *CLUSTERINGS],
            "What each network is trained on. Any estimate can be added.",
            [*VOTE_TARGETS, *ESTIMATES],
        ),
        "epochs": Setting(25, "The most epochs that are tried on dev."),
        "vectors": Setting("", "A GloVe text file of 100 dimensions. Empty: a seeded random start."),
        "full": Setting(False, "Train on every item and every repeated vote even on large data."),
    },
    "estimates": {
        "method": Setting("posterior", "What distributions.parquet holds.", list(ESTIMATES)),
        "models": Setting(
            list(ESTIMATES), "Compared on held-out votes; a clustering, if it is listed above.", list(ESTIMATES)
        ),
    },
    "workers": {
        "models": Setting(
            list(WORKER_MODELS), "Compared on the gold labels, which they do not see.", list(WORKER_MODELS)
        ),
        "method": Setting("auto", "The model behind labels.parquet.", list(WORKER_MODELS)),
        "use_gold": Setting(True, "Whether labels.parquet and annotators.parquet are trained on the gold labels."),
    },
    "predictors": {
        "models": Setting(
            ["auto", "ngram", "encoder", "words"], "Scored on each split. finetune can be added.", TEXT_MODELS
        ),
        "publish": Setting("auto", "Trained on all items, and saved as outputs/<dataset>/model.", list(PREDICTORS)),
        "encoder": Setting(
            DEFAULT_ENCODER, "An ONNX sentence encoder: a Hugging Face name@revision:file, a folder, or none."
        ),
        "transformer": Setting(
            DEFAULT_TRANSFORMER, "What finetune starts from: a Hugging Face name@revision, or a folder."
        ),
    },
}

LUIGI_SETTINGS = """\
# Luigi's own settings.
[core]
local_scheduler = true
no_lock = true
log_level = WARNING

[scheduler]
prune_on_get_work = true
stable_done_cooldown_secs = 0
state_path = .pldl/luigid-state

[retcode]
already_running = 1
missing_data = 1
not_run = 1
scheduling_error = 1
task_failed = 1
unhandled_exception = 1
"""
LUIGI_SECTIONS = (
    *("core", "worker", "scheduler", "retcode", "resources", "execution_summary", "task_history"),
    *("email", "smtp", "sendgrid", "batch_email", "cors", "datadog", "prometheus"),
)


def default_file() -> str:
    lines = ["# pldl's settings, at their defaults. Comments need a line of their own.", ""]
    for section, settings in SETTINGS.items():
        lines.append(f"[{section}]")
        for key, (default, meaning, *_) in settings.items():
            text = ", ".join(default) if isinstance(default, list) else str(default)
            lines += [f"# {meaning}", f"{key} = {text.lower() if isinstance(default, bool) else text}".rstrip()]
        lines.append("")
    return "\n".join([*lines, LUIGI_SETTINGS])


def read_settings(path: Path = FILE) -> Settings:
    if not path.exists():
        raise PldlError(f"no {path} here, so this is not a workspace; `pldl init DIR` makes one")
    if path.read_bytes().startswith((b"\xef\xbb\xbf", b"\xff\xfe")):
        raise PldlError(f"{path}: starts with a byte order mark, which Luigi cannot read; save it as plain UTF-8")
    parser = configparser.ConfigParser(inline_comment_prefixes=("#", ";"))
    try:
        parser.read_string(path.read_text("utf-8"), str(path))
        given = {section: dict(parser[section]) for section in parser.sections() if section not in LUIGI_SECTIONS}
    except (configparser.Error, UnicodeError) as error:
        raise PldlError(f"{path}: {' '.join(str(error).split())}") from None
    settings = {section: {key: each.default for key, each in known.items()} for section, known in SETTINGS.items()}
    for section, values in given.items():
        if section not in SETTINGS:
            raise PldlError(f"{path}: {unknown('section', section, [*SETTINGS, *LUIGI_SECTIONS])}")
        for key, text in values.items():
            if key not in SETTINGS[section]:
                raise PldlError(f"{path}, [{section}]: {unknown('key', key, SETTINGS[section])}")
            settings[section][key] = _parsed(text, SETTINGS[section][key], f"{path}, [{section}] {key}")
    return settings


def _parsed(text: str, setting: Setting, where: str) -> Any:
    default, text = setting.default, text.strip("\"'")
    if isinstance(default, bool):
        if text.lower() not in configparser.ConfigParser.BOOLEAN_STATES:
            raise PldlError(f"{where}: expected true or false, found {text!r}")
        return configparser.ConfigParser.BOOLEAN_STATES[text.lower()]
    if isinstance(default, int):
        if not text.isdecimal() or not setting.least <= int(text) < 2**31:
            raise PldlError(f"{where}: expected a whole number from {setting.least}, found {text!r}")
        return int(text)
    names = text.replace(",", " ").split() if isinstance(default, list) else [text]
    for name in names:
        if setting.choices and name not in setting.choices:
            raise PldlError(f"{where}: {unknown('value', name, setting.choices)}")
    return [name for name in setting.choices if name in names] if isinstance(default, list) else text
