"""Which recordings share a lesson: those of one site, as counted by one model."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from fincount.core.arrays import Floats, Ints
from fincount.core.names import fold
from fincount.results.records import RecordingInfo
from fincount.results.run_info import RunInfo

# The cosine between two clips' mean features was about 0.75 within a site, and 0.35 between sites.
_ALIKE = 0.55
_MOST_CLUSTERED = 2000


class Water(NamedTuple):
    """`site` is in lower case. Recordings that have none are told apart by `group`."""

    model: str
    site: str
    group: int = 0


def waters_of(recordings: Sequence[RecordingInfo], run: RunInfo) -> list[Water | None]:
    """None where the model gives no features to learn from."""
    models = [run.models[each.model].sha256[:12] for each in recordings]
    learns = {model for model, each in zip(models, recordings, strict=True) if each.mean_features}
    unplaced, groups = defaultdict(list), dict[int, int]()
    for number, each in enumerate(recordings):
        if each.mean_features and not each.site:
            unplaced[models[number]].append(number)
    for numbers in unplaced.values():
        found = _groups(np.array([recordings[number].mean_features for number in numbers]))
        groups |= zip(numbers, found.tolist(), strict=True)
    # One in which the model saw nothing at all can still teach, and is taken to be like most.
    usual = int(np.bincount([0, *groups.values(), *groups.values()]).argmax())
    return [
        Water(model, fold(each.site), 0 if each.site else groups.get(number, usual))
        if model in learns
        else None
        for number, (model, each) in enumerate(zip(models, recordings, strict=True))
    ]


def _groups(features: Floats) -> Ints:
    """Average linkage, on a spread of the recordings if there are many."""
    unit = features / np.linalg.norm(features, axis=1, keepdims=True).clip(1e-9)
    some = unit[:: -(-len(unit) // _MOST_CLUSTERED)]
    if len(some) < 2:
        return np.zeros(len(unit), int)
    apart = (1 - some @ some.T)[np.triu_indices(len(some), 1)].clip(0)
    tree = scipy.cluster.hierarchy.linkage(apart, "average")
    group = np.asarray(scipy.cluster.hierarchy.fcluster(tree, 1 - _ALIKE, "distance") - 1)
    if len(some) == len(unit):
        return group
    centres = np.array([some[group == each].mean(axis=0) for each in range(group.max() + 1)])
    return np.asarray((unit @ centres.T).argmax(axis=1))
