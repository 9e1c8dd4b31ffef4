"""Own matrices over subtypes of each label, so that workers who err on the same items are not counted twice.

This is the model of EBCC (Li, Rubinstein and Cohn 2019), with each worker's prior centred on what is known of them.
"""

import numpy as np

from pipeline.workers.ballots import Ballots
from pipeline.workers.core import Inference, Side, infer
from pipeline.workers.sides import OwnMatrices

SUBTYPES = 10
MOST_WORK = 2e7  # votes x states
MOST_CELLS = 2e6  # pairs x states
CENTRE_STRENGTH = 5.0  # votes, as in EBCC's prior for two labels
FLAT_PRIOR = 0.5  # so that a subtype can draw a label that the centre rules out


def with_subtypes(
    ballots: Ballots, centre: np.ndarray, items: Side, start: np.ndarray, rng: np.random.Generator, max_steps: int
) -> Inference:
    """`centre` is (pairs, labels), and `start` is a first (items, labels) posterior."""
    room = min(MOST_WORK / len(ballots.item), MOST_CELLS / len(ballots.pair_label)) / ballots.labels
    subtypes, flat = int(np.clip(room, 1, SUBTYPES)), FLAT_PRIOR * min(1, 10 / ballots.labels)
    prior = np.repeat(CENTRE_STRENGTH * centre + flat, subtypes, axis=1)
    workers = OwnMatrices(ballots, prior, np.array(CENTRE_STRENGTH + flat * ballots.labels))
    split = start[:, :, None] * rng.dirichlet(np.ones(subtypes), start.shape)
    return infer(ballots, workers, items, split.reshape(len(start), -1), max_steps, tolerance=2e-5)
