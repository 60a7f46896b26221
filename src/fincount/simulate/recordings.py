"""Simulated ARIS files and their labels."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fincount.core.errors import FincountError, InputError
from fincount.core.progress import Progress, no_progress
from fincount.core.system import PathName, usable_cores
from fincount.formats.sheets import write_csv
from fincount.media.sonar import formats
from fincount.media.sonar.fan import Fan
from fincount.simulate import intruders
from fincount.simulate.acoustics import Water
from fincount.simulate.beds import BEAMS, read_bed
from fincount.simulate.fish import Run, School
from fincount.simulate.scenarios import Scenario, draw_river, draw_scenario, draw_training_scene

SIMULATED_PREFIX = "simulated_"
_SCHOOL_FRAMES, _RIVER_FRAMES = 30, 600
_HELD_OUT = 0.06
_SOUND_SPEED = 1480.0
_FIRST_RECORDING_S = 1_767_254_400
# beams: (ping mode, ARIS model code)
_MODES = {128: (9, 1), 96: (3, 0), 64: (6, 1), 48: (1, 0)}
_NUMBERS = ["frame", "x_m", "y_m", "width_m", "height_m", "track", "length_m"]


def simulate(
    folder: PathName,
    frames: int = 600,
    seed: int = 0,
    recordings: int | None = None,
    progress: Progress = no_progress,
    *,
    river: bool = False,
    beds: Sequence[PathName] = (),
) -> Path:
    """Write `frames` labelled frames over several recordings. Returns the label CSV.

    They show schools or, with `river`, fish that pass one by one. `beds` are real recordings, raw
    or rendered, to lay the fish over in turn.

        labels = simulate("simulated", frames=1200, river=True)
    """
    recordings = recordings or math.ceil(frames / (_RIVER_FRAMES if river else _SCHOOL_FRAMES))
    if not 1 <= recordings <= frames:
        raise FincountError("there must be at least one recording, and a frame for each")
    rng, real = np.random.default_rng(seed), [read_bed(Path(bed)) for bed in beds]
    draw = draw_river if river else draw_scenario
    lengths = [len(part) for part in np.array_split(range(frames), recordings)]
    scenarios = [
        replace(draw(quantile, lengths[n], rng), bed=real[n % len(real)] if real else None)
        for n, quantile in enumerate(_quantiles(recordings, rng))
    ]
    return write_scenarios(Path(folder), scenarios, seed, progress)


def simulate_training(
    folder: Path,
    scenes: int,
    river: bool,
    seed: int,
    beds: Sequence[Path],
    progress: Progress = no_progress,
) -> Path:
    """Write many short scenes, of which a few are marked `val`. Returns the label CSV."""
    rng, real = np.random.default_rng(seed), [read_bed(bed) for bed in beds]
    held_out = math.ceil(_HELD_OUT * scenes)
    scenarios = [
        replace(draw_training_scene(quantile, river, rng, real), split=split)
        for split, count in (("train", scenes - held_out), ("val", held_out))
        for quantile in _quantiles(count, rng)
    ]
    return write_scenarios(folder, scenarios, seed, progress)


def _quantiles(count: int, rng: np.random.Generator) -> list[float]:
    """Even ones, so that a few recordings already span the range of sizes."""
    return [float(each) for each in rng.permutation((np.arange(count) + 0.5) / count)]


def write_scenarios(
    folder: Path, scenarios: list[Scenario], seed: int, progress: Progress = no_progress
) -> Path:
    """Write a recording for each scenario, labels.csv and crossings.csv."""
    labels = folder / "labels.csv"
    for table in labels, folder / "crossings.csv":
        if table.exists() and not any(folder.glob(f"{SIMULATED_PREFIX}*.aris")):
            raise InputError(table, "it would be overwritten; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)

    def write(number: int) -> pd.DataFrame:
        path = folder / f"{SIMULATED_PREFIX}{number:04d}.aris"
        rng = np.random.default_rng([seed, number])
        return _write_recording(path, scenarios[number], number, rng)

    tables = []
    with ThreadPoolExecutor(usable_cores()) as pool:
        for marks in pool.map(write, range(len(scenarios))):
            tables.append(marks)
            progress(len(tables) / len(scenarios), "Simulating")
    marks = pd.concat(tables, ignore_index=True).round(3)
    write_csv(_crossings(marks), folder / "crossings.csv")
    write_csv(marks, labels)
    return labels


def _crossings(marks: pd.DataFrame) -> pd.DataFrame:
    """The fish that end on the other side of the sonar's axis, where each is nearest to it."""
    fish = marks[marks["track"].notna()]
    by_track = fish.assign(off=fish["x_m"].abs()).groupby(["file", "track"])
    way = (by_track["x_m"].last() >= 0).astype(int) - (by_track["x_m"].first() >= 0)
    at_line = fish.loc[by_track["off"].idxmin()[way != 0]]
    return at_line[["file", "track", "frame", "length_m"]].assign(
        direction=np.where(way[way != 0] > 0, "right", "left"),
        range_m=np.hypot(at_line["x_m"], at_line["y_m"]).round(3),
    )


def _write_recording(
    path: Path, scenario: Scenario, number: int, rng: np.random.Generator
) -> pd.DataFrame:
    fan, settings = _set_up_sonar(scenario, rng)
    water, fps = Water(fan, rng, scenario.rough, scenario.bed), settings["frame_rate"]
    swimmers = (
        Run(fan, scenario.fish, scenario.frames / fps, rng, scenario.eels, scenario.any_heading)
        if scenario.river
        else School(fan, scenario.fish, rng, scenario.lingers, scenario.course)
    )
    noisy = [
        *(intruders.dolphin(fan, rng) for _ in range(scenario.dolphins)),
        *(intruders.cast_net(fan, rng) for _ in range(scenario.nets)),
        *(intruders.debris(fan, rng) for _ in range(scenario.debris)),
        *(intruders.bubbles(fan, rng) for _ in range(scenario.bubbles)),
    ]
    scenery = [intruders.Riverside(fan, rng)] if scenario.rough else []
    # A river is sampled each hour, and a school on another day each time.
    hours = math.ceil((scenario.frames / fps + 60) / 3600) if scenario.river else 24
    start_s, marks = _FIRST_RECORDING_S + number * hours * 3600, []
    with path.open("wb") as file:
        size = {"frames": scenario.frames, "beams": fan.beams, "samples": fan.samples}
        file.write(_header(formats.FILE_FIELDS, **size))
        for frame in range(scenario.frames):
            time_s = frame / fps
            poses, fish = swimmers.at(time_s)
            others = [each.at(time_s) for each in noisy]
            samples = water.record(fish, others + [each.at(time_s) for each in scenery], time_s)
            time_us = start_s * 10**6 + round(time_s * 1e6)
            file.write(_header(formats.ARIS_FIELDS, index=frame, time_us=time_us, **settings))
            file.write(samples[:, ::-1].tobytes())

            poses = poses[fan.contains(*poses.xy.T)]
            rows = np.column_stack([poses.xy, poses.boxes(), poses.track, poses.length_m]).tolist()
            for seen in (other.xy[fan.contains(*other.xy.T)] for other in others):
                if len(seen):
                    middle = (seen.min(axis=0) + seen.max(axis=0)) / 2
                    rows.append([*middle, *np.ptp(seen, axis=0) + 0.1, np.nan, np.nan])
            marks += [[frame, *row] for row in rows or [[np.nan] * 6]]
    table = pd.DataFrame(marks, columns=_NUMBERS).astype({"track": "Int64"})
    kind = np.select([table["track"].notna(), table["x_m"].notna()], ["fish", "noise"], "")
    table.insert(5, "kind", kind)
    table.insert(0, "file", path.name)
    return table.assign(split=scenario.split) if scenario.split else table


def _set_up_sonar(scenario: Scenario, rng: np.random.Generator) -> tuple[Fan, dict[str, float]]:
    beams = scenario.beams or int(rng.choice(list(_MODES), p=[0.5, 0.3, 0.1, 0.1]))
    beams = BEAMS if scenario.bed else beams
    far = rng.uniform(8 if scenario.fish > 150 else 4.5, 18 if beams > 64 else 12)
    near, far = scenario.window_m or (rng.uniform(0.7, 0.45 * far), far)
    metres_per_us = _SOUND_SPEED * 1e-6 / 2
    wanted = scenario.bed.frames.shape[1] if scenario.bed else rng.uniform(500, 1100)
    period_us = max(4, round((far - near) / wanted / metres_per_us))
    samples = int(wanted) if scenario.bed else round((far - near) / (period_us * metres_per_us))
    delay_us = round(near / metres_per_us)
    fan = Fan("aris", beams, samples, delay_us * metres_per_us, samples * period_us * metres_per_us)
    return fan, {
        "ping_mode": _MODES[beams][0],
        "model": _MODES[beams][1],
        "samples": samples,
        "sample_period_us": period_us,
        "start_delay_us": delay_us,
        "stored_start_m": fan.start_m,
        "stored_length_m": fan.length_m,
        "sound_speed": _SOUND_SPEED,
        "frame_rate": scenario.fps or float(rng.choice([1, 2, 3, 3, 3, 6])),
        "gain_db": 18,
        "reordered": 1,
    }


def _header(fields: dict[str, tuple[int, str]], **values: float) -> bytes:
    header = np.zeros(1, formats.record_type(fields, formats.ARIS_HEADER_BYTES))
    for name, value in {"signature": formats.ARIS_SIGNATURE, **values}.items():
        header[name] = value
    return header.tobytes()
