"""Tarling et al. 2022: Table 2 and Fig. 5 on sonar, or Table 3 on DeepFish."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fincount.analysis.metrics import auc, correlation
from fincount.formats.sheets import write_csv
from fincount.labels.labelset import LabelSet
from fincount.papers import figures
from fincount.papers.study import DEFAULT, Row, Study
from fincount.papers.tarling.recipes import TARLING, TARLING_DEEPFISH
from fincount.training.catalogue import RECIPES

_TRANSFER = f"{TARLING_DEEPFISH.name}-transfer"
# row: (MAE, RMSE, correlation of uncertainty with error)
_PUBLISHED = {
    "tarling-i": (11.09, 23.88, None),
    "tarling-ii": (10.27, 22.01, None),
    "tarling-iii": (8.89, 20.24, None),
    "tarling-iv": (11.27, 25.22, None),
    "tarling-v": (7.88, 17.20, None),
    "tarling-vi": (7.05, 14.27, None),
    "tarling-vii": (7.87, 16.67, None),
    "tarling-viii": (6.48, 14.81, 0.68),
    "tarling-ix": (7.25, 16.99, 0.73),
    TARLING_DEEPFISH.name: (0.34, None, None),
    _TRANSFER: (0.30, None, None),
}
_SUBGROUPS = ["under 25", "25 to 49", "50 to 149", "150 and more"]


def rows(sets: list[LabelSet], unlabelled: Path | None, sonar_model: Path | None) -> list[Row]:
    """The nine ablations where there is unlabelled footage to rank; otherwise the DeepFish pair."""
    default = Row(DEFAULT, DEFAULT, sets)
    if unlabelled:
        ranked = {recipe.name: unlabelled for recipe in TARLING if recipe.ranking == "crops"}
        return [
            *(Row(r.name, r.name, sets, unlabelled=ranked.get(r.name)) for r in TARLING),
            default,
        ]
    plain = Row(TARLING_DEEPFISH.name, TARLING_DEEPFISH.name, sets)
    transfer = [replace(plain, name=_TRANSFER, start=sonar_model)] if sonar_model else []
    return [plain, *transfer, default]


def write_up(study: Study) -> pd.DataFrame:
    labels, frames = study.rows[0].labels[0], study.predictions().dropna(subset="true_count")
    frames["error"] = (frames["expected"] - frames["true_count"]).abs()
    frames["log_uncertainty"] = np.log(frames["uncertainty"])
    learned = [
        n for n in frames["row"].unique() if _learns_uncertainty(n.removesuffix("-transfer"))
    ]
    trials = frames.groupby(["row", "trial"], sort=False).apply(_figures).reset_index()
    trials["correlation"] = trials["correlation"].where(trials["row"].isin(learned))
    by_row = trials.groupby("row", sort=False)
    published = pd.DataFrame(
        _PUBLISHED, ["published_mae", "published_rmse", "published_correlation"]
    ).T
    table = (
        by_row.mean()
        .drop(columns="trial")
        .assign(trials=by_row.size(), mae_least=by_row["mae"].min(), mae_most=by_row["mae"].max())
        .join(published)
        .reset_index()
    )
    on_sonar = study.rows[0].name == TARLING[0].name
    write_csv(table.round(4), study.folder / ("table2.csv" if on_sonar else "table3.csv"))
    write_csv(trials.round(4), study.folder / "trials.csv")

    noisy = frames["item"].isin(labels.marks.loc[labels.marks["kind"] == "noise", "item"])
    sizes = pd.cut(frames["true_count"], [0, 25, 50, 150, np.inf], right=False, labels=_SUBGROUPS)
    frames["subgroup"] = sizes.cat.add_categories("noise").mask(noisy, "noise")
    sums = frames.groupby(["row", "subgroup"], observed=True)[["error", "true_count"]].sum()
    nmae = (
        (sums["error"] / sums["true_count"].replace(0, np.nan)).unstack().loc[table["row"]]
    )  # Eq. 11
    write_csv(nmae.round(4).reset_index(), study.folder / "nmae.csv")
    figures.subgroup_bars(nmae, study.folder / "fig5a_nmae.png")
    if learned:
        figures.uncertainty_scatter(
            frames[frames["row"].isin(learned)], study.folder / "fig5b_uncertainty.png"
        )
    if len(papers := trials[~trials["row"].str.startswith(DEFAULT)]):
        best = papers.loc[papers["mae"].idxmin()]
        items = frames.loc[frames.groupby("subgroup", observed=True)["true_count"].idxmax(), "item"]
        model = study.model(best["row"], best["trial"])
        figures.map_pictures(model, labels, items.tolist(), study.folder / "fig5c_density.png")
    return table


def _learns_uncertainty(row: str) -> bool:
    return row.startswith(DEFAULT) or RECIPES[row].aleatoric


def _figures(frames: pd.DataFrame) -> pd.Series:
    error = frames["error"].to_numpy()
    values = {
        "mae": error.mean(),
        "mae_rounded": (frames["count"] - frames["true_count"]).abs().mean(),
        "rmse": np.sqrt((error**2).mean()),
        "auc": auc(frames["present"].to_numpy(bool), frames["p_fish"].to_numpy()),
        "correlation": correlation(frames["log_uncertainty"].to_numpy(), error),
        "steps": frames["steps"].iloc[0],
    }
    return pd.Series(values, dtype=float)
