"""A set of training runs that survives interruption, and that several processes can share."""

import json
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd
from filelock import FileLock

from fincount.core.errors import FincountError, InputError
from fincount.core.progress import Progress
from fincount.core.system import replacing
from fincount.evaluation.evaluate import evaluate
from fincount.formats.sheets import write_csv
from fincount.labels.labelset import LabelSet
from fincount.model.model import Model, load_model
from fincount.training.catalogue import RECIPES
from fincount.training.recipes import at_rate
from fincount.training.train import train

DEFAULT = "default"


@dataclass(frozen=True)
class Scale:
    """Departures from the papers' settings. Of these, our default takes only the budget, and
    gets as much as the papers' best rows, which train in two stages."""

    minutes: float | None = None
    steps: int | None = None
    backbone: str | None = None
    size: tuple[int, int] | None = None
    learning_rate: float | None = None
    freeze: int | None = None


@dataclass(frozen=True)
class Row:
    """One row of a table. It is tested on the first of its label sets."""

    name: str
    recipe: str
    labels: list[LabelSet]
    start: Path | None = None
    unlabelled: Path | None = None
    external: Path | None = None


@dataclass(frozen=True)
class Study:
    folder: Path
    rows: list[Row]
    scale: Scale
    device: str

    def run(self, names: list[str] | None, trials: int, progress: Progress) -> None:
        by_name = {row.name: row for row in self.rows}
        if unknown := set(names or ()) - by_name.keys():
            raise FincountError(f"there is no row {min(unknown)}; choose from {', '.join(by_name)}")
        self._hold_to_settings()
        runs = [
            (by_name[name], trial) for trial in range(1, trials + 1) for name in names or by_name
        ]
        for done, (row, trial) in enumerate(runs):

            def report(share: float, step: str, title: str, done: int) -> None:
                progress((done + share) / len(runs), f"{title}: {step}")

            self._run(row, trial, partial(report, title=f"{row.name}, trial {trial}", done=done))

    def predictions(self) -> pd.DataFrame:
        """The test frames of every finished run, with `row` and `trial`."""
        tables = [
            pd.read_csv(path).assign(row=name, trial=int(path.stem.rpartition("_")[2]))
            for row in self.rows
            for name in (row.name, f"{row.name}-stills")
            for path in sorted(self.folder.glob(f"runs/{name}_*.csv"))
        ]
        return pd.concat(tables, ignore_index=True)

    def model(self, name: str, trial: int) -> Model:
        return load_model(self._model_path(name, trial), threads=1, device="auto")

    def _model_path(self, name: str, trial: int) -> Path:
        return self.folder / "runs" / f"{name}_{trial}.fincount"

    def _run(self, row: Row, trial: int, progress: Progress) -> None:
        path = self._model_path(row.name, trial)
        with FileLock(path.with_suffix(".lock")):
            if path.with_suffix(".csv").exists():
                return
            if not path.exists():
                self._train(row, trial, progress)
            model = self.model(row.name, trial)
            # The papers see one frame at a time, so the default is also judged that way.
            for suffix in ("-stills", "")[not model.card.architecture.uses_context :]:
                frames = evaluate(model, row.labels[0], split="test", stills=bool(suffix)).frames
                frames["threshold"] = model.card.calibration.fish_threshold
                frames["steps"] = model.card.provenance.steps
                write_csv(frames, path.with_name(f"{row.name}{suffix}_{trial}.csv"))

    def _train(self, row: Row, trial: int, progress: Progress) -> None:
        start, scale, recipe = row.start, self.scale, RECIPES.get(row.recipe)
        if recipe is None:
            minutes, steps = scale.minutes and 2 * scale.minutes, scale.steps and 2 * scale.steps
            scale = Scale(minutes, steps, _without_weights(scale.backbone))
        elif recipe.after:
            self._run(next(r for r in self.rows if r.name == recipe.after), trial, progress)
            start = self._model_path(recipe.after, trial)
        if recipe and scale.learning_rate:
            recipe = at_rate(recipe, scale.learning_rate)
        if recipe and scale.freeze:
            recipe = replace(recipe, frozen_stages=scale.freeze)
        train(
            row.labels,
            self._model_path(row.name, trial),
            start=start,
            recipe=recipe or DEFAULT,
            seed=trial,
            unlabelled=row.unlabelled,
            external=row.external,
            device=self.device,
            progress=progress,
            minutes=scale.minutes,
            steps=scale.steps,
            backbone=scale.backbone,
            size=scale.size,
        )

    def _hold_to_settings(self) -> None:
        """Runs at different scales, or on different data, must not meet in one table."""
        labels = self.rows[0].labels[0]
        stated = {"format_version": 1, **asdict(self.scale), "data": labels.summary()}
        settings = json.dumps(stated, indent=2)
        (self.folder / "runs").mkdir(parents=True, exist_ok=True)
        path = self.folder / "settings.json"
        with self.locked():
            if path.exists() and _given(path.read_text(encoding="utf-8")) != _given(settings):
                raise InputError(self.folder, "it holds runs with other data or settings")
            with replacing(path) as draft:
                draft.write_text(settings, encoding="utf-8")

    def locked(self) -> FileLock:
        return FileLock(self.folder / ".lock")


def _given(settings: str) -> dict[str, object]:
    return {name: value for name, value in json.loads(settings).items() if value is not None}


def _without_weights(backbone: str | None) -> str | None:
    """A study that must not download weights cannot download the default's either."""
    return backbone if backbone and backbone.endswith(".random") else None
