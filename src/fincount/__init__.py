"""Find and count fish in underwater video, stills and imaging sonar."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fincount.core.errors import FincountError, InputError
from fincount.core.version import __version__

if TYPE_CHECKING:
    from fincount.core.detections import Detections
    from fincount.evaluation.evaluate import Evaluation, evaluate
    from fincount.labels.labelset import LabelSet
    from fincount.labels.read import read_labels
    from fincount.model.model import Model, load_model
    from fincount.model.prediction import Prediction
    from fincount.results.exports.export import export
    from fincount.results.results import Results, open_results
    from fincount.surveying.adapt import adapt
    from fincount.surveying.api import survey
    from fincount.training.build import build
    from fincount.training.train import train

__all__ = [
    "Detections",
    "Evaluation",
    "FincountError",
    "InputError",
    "LabelSet",
    "Model",
    "Prediction",
    "Results",
    "__version__",
    "adapt",
    "build",
    "evaluate",
    "export",
    "load_model",
    "open_results",
    "read_labels",
    "survey",
    "train",
]

# Imported on first use, so that `--help` is instant and only `train` needs torch.
_HOMES = {
    "Detections": "core.detections",
    "Evaluation": "evaluation.evaluate",
    "LabelSet": "labels.labelset",
    "Model": "model.model",
    "Prediction": "model.prediction",
    "adapt": "surveying.adapt",
    "Results": "results.results",
    "build": "training.build",
    "evaluate": "evaluation.evaluate",
    "export": "results.exports.export",
    "load_model": "model.model",
    "open_results": "results.results",
    "read_labels": "labels.read",
    "survey": "surveying.api",
    "train": "training.train",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fincount' has no attribute {name!r}")
    return getattr(import_module(f"fincount.{_HOMES[name]}"), name)
