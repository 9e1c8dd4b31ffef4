"""Small crowds with a planted truth."""

import numpy as np
import pandas as pd


def panels(rng, items, votes, people):
    """(items, votes): who votes on each item."""
    return rng.random((items, people)).argsort(axis=1)[:, :votes]


def answered(rng, meant, right, labels):
    """The meant label with probability `right`, and otherwise any other."""
    return np.where(rng.random(meant.shape) < right, meant, (meant + rng.integers(1, labels, meant.shape)) % labels)


def ordinary(rng, items=600, votes=5, people=20, labels=3, right=0.85):
    """The true labels, who votes, and what they answer."""
    truth = rng.integers(labels, size=items)
    return truth, panels(rng, items, votes, people), answered(rng, np.tile(truth[:, None], votes), right, labels)


def in_crews(rng, labels, purity, items=900):
    """Each batch has its own ten people, and mostly one class."""
    batch = rng.integers(labels, size=items)
    truth = answered(rng, batch, purity, labels)
    who = panels(rng, items, 5, 10) + 10 * batch[:, None]
    return truth, who, answered(rng, np.tile(truth[:, None], 5), 0.85, labels)


def vote_table(who, label, prefix="L"):
    """From (items, votes) arrays, in which a negative label is no vote."""
    item, cast = np.indices(who.shape)[0], label >= 0
    columns = {"item_id": ("i{:05}", item), "annotator_id": ("w{:03}", who), "label": (prefix + "{:02}", label)}
    return pd.DataFrame({name: list(map(form.format, values[cast])) for name, (form, values) in columns.items()})
