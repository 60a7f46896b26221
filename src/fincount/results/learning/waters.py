"""Which recordings share a lesson: those of one site, as counted by one model."""

from collections.abc import Sequence
from typing import NamedTuple

from fincount.core.names import fold
from fincount.results.records import RecordingInfo
from fincount.results.run_info import RunInfo


class Water(NamedTuple):
    """`site` is in lower case. Recordings that have none are told apart by `group`."""

    model: str
    site: str
    group: int = 0


def waters_of(recordings: Sequence[RecordingInfo], run: RunInfo) -> list[Water | None]:
    """None where the model gives no features to learn from."""
    models = [run.models[each.model].sha256[:12] for each in recordings]
    learns = {model for model, each in zip(models, recordings, strict=True) if each.has_features}
    return [
        Water(model, fold(each.site)) if model in learns else None
        for model, each in zip(models, recordings, strict=True)
    ]
