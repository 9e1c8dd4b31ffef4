"""`python -m benchmarks bench|quality|finetune|reproduce [TABLE...]` measures, and rewrites the docs' tables."""

import os
import platform
import re
import sys
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

from benchmarks import commands, estimates, labels, peers, predictors, reproduction, shapes
from benchmarks.harness import publish
from pipeline.runtime import cores


def hardware() -> str:
    description = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = re.search(r"model name\s*: (.*)", description)
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    processor = name[1] if name else platform.machine()
    return f"{processor}, {cores()} cores, {memory:.0f} GB, Python {platform.python_version()}."


SUITES = {
    "bench": {
        "hardware": hardware,
        "peers": peers.table,
        "commands": lambda: commands.table(commands.small(), commands.prediction(), commands.large()),
        "workspaces": lambda: commands.table(commands.workspaces()),
        "huge": lambda: commands.table(commands.huge()),
        "shapes": shapes.table,
    },
    "quality": {
        "estimates": estimates.estimate_quality,
        "votes-worth": estimates.votes_worth,
        "coverage": estimates.coverage,
        "predictive-intervals": estimates.predictive_intervals,
        "plan-promise": estimates.plan_promise,
        "plan-replay": estimates.plan_replay,
        "true-labels": labels.gold_sets,
        "weather-labels": labels.weather,
        "flags": labels.flags,
        "popquorn": labels.popquorn,
        "words-alone": labels.words_alone,
        "train-predict": lambda: predictors.table("auto"),
    },
    # Apart from the rest, since it is slow without a GPU.
    "finetune": {"train-predict-finetune": lambda: predictors.table("finetune")},
}

if __name__ == "__main__":
    suite, *only = sys.argv[1:]
    if suite == "reproduce":
        for name, table in reproduction.tables().items():
            publish(name, table)
    else:
        for name in only or SUITES[suite]:
            publish(name, SUITES[suite][name]())
