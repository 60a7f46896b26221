"""Simulated ARIS files and their label CSV."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from fincount.core.errors import FincountError, InputError
from fincount.core.progress import Progress, no_progress
from fincount.core.system import usable_cores
from fincount.formats.sheets import write_csv
from fincount.media.sonar import formats
from fincount.media.sonar.fan import Fan
from fincount.simulate import animals
from fincount.simulate.acoustics import Water

FRAMES_PER_RECORDING = 30
MAX_SCHOOL = 500
SIMULATED_PREFIX = "simulated_"
_SOUND_SPEED = 1480.0
_FIRST_RECORDING_US = 1_767_254_400 * 10**6
# beams: (ping mode, ARIS model code)
_MODES = {128: (9, 1), 96: (3, 0), 64: (6, 1), 48: (1, 0)}


@dataclass(frozen=True)
class Scenario:
    """What to simulate. Whatever is not set here is drawn from the seed."""

    fish: int
    frames: int
    lingers: bool = False
    course: float = 0.0
    dolphins: int = 0
    nets: int = 0
    debris: int = 0
    window_m: tuple[float, float] | None = None
    beams: int | None = None
    fps: float | None = None


def simulate(
    folder: str | PathLike[str],
    frames: int = 600,
    seed: int = 0,
    recordings: int | None = None,
    progress: Progress = no_progress,
) -> Path:
    """Write `frames` labelled frames over several recordings. Returns the label CSV."""
    recordings = recordings or math.ceil(frames / FRAMES_PER_RECORDING)
    if not 1 <= recordings <= frames:
        raise FincountError("there must be at least one recording, and a frame for each")
    rng = np.random.default_rng(seed)
    # Even quantiles, so that a few recordings already span the range of school sizes.
    quantiles = rng.permutation((np.arange(recordings) + 0.5) / recordings)
    lengths = [len(part) for part in np.array_split(range(frames), recordings)]
    scenarios = [draw_scenario(q, n, rng) for q, n in zip(quantiles, lengths, strict=True)]
    return write_scenarios(Path(folder), scenarios, seed, progress)


def draw_scenario(quantile: float, frames: int, rng: np.random.Generator) -> Scenario:
    """A fifth of scenes are empty and few are crowded, like the mullet data (a mean near 42)."""
    return Scenario(
        fish=0 if quantile < 0.2 else round(MAX_SCHOOL ** (((quantile - 0.2) / 0.8) ** 1.35)),
        frames=frames,
        lingers=rng.random() < 0.3,
        # A sonar is aimed across the current, so most fish cross its beams.
        course=rng.uniform(-np.pi / 2, np.pi / 2) if rng.random() < 0.4 else 0.0,
        dolphins=int(rng.integers(1, 4)) if rng.random() < 0.3 else 0,
        nets=int(rng.random() < 0.17),
        debris=int(rng.random() < 0.15),
    )


def write_scenarios(
    folder: Path, scenarios: list[Scenario], seed: int, progress: Progress = no_progress
) -> Path:
    labels = folder / "labels.csv"
    if labels.exists() and not any(folder.glob(f"{SIMULATED_PREFIX}*.aris")):
        raise InputError(labels, "it would be overwritten; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)

    def write(number: int) -> pd.DataFrame:
        path = folder / f"{SIMULATED_PREFIX}{number:04d}.aris"
        return _write_recording(
            path, scenarios[number], number, np.random.default_rng([seed, number])
        )

    tables = []
    with ThreadPoolExecutor(usable_cores()) as pool:
        for table in pool.map(write, range(len(scenarios))):
            tables.append(table)
            progress(len(tables) / len(scenarios), "Simulating")
    write_csv(pd.concat(tables).round(3), labels)
    return labels


def _write_recording(
    path: Path, scenario: Scenario, number: int, rng: np.random.Generator
) -> pd.DataFrame:
    fan, settings = _set_up_sonar(scenario, rng)
    water = Water(fan, rng)
    school = animals.School(fan, scenario.fish, rng, scenario.lingers, scenario.course)
    intruders = [
        *(animals.dolphin(fan, rng) for _ in range(scenario.dolphins)),
        *(animals.cast_net(fan, rng) for _ in range(scenario.nets)),
        *(animals.debris(fan, rng) for _ in range(scenario.debris)),
    ]
    file_header = _header(
        formats.FILE_FIELDS, frames=scenario.frames, beams=fan.beams, samples=fan.samples
    )
    rows: list[tuple[object, ...]] = []
    with path.open("wb") as file:
        file.write(file_header)
        for frame in range(scenario.frames):
            time_s = frame / settings["frame_rate"]
            centres, fish = school.at(time_s)
            others = [intruder.at(time_s) for intruder in intruders]
            time_us = _FIRST_RECORDING_US + round((number * 86_400 + time_s) * 1e6)
            file.write(_header(formats.ARIS_FIELDS, index=frame, time_us=time_us, **settings))
            file.write(water.record([fish, *others])[:, ::-1].tobytes())

            marks = [(*xy, None, None, "fish") for xy in centres[fan.contains(*centres.T)]]
            for seen in (other.xy[fan.contains(*other.xy.T)] for other in others):
                if len(seen):
                    middle = (seen.min(axis=0) + seen.max(axis=0)) / 2
                    marks.append((*middle, *np.ptp(seen, axis=0) + 0.1, "noise"))
            rows += [(path.name, frame, *mark) for mark in marks or [(None,) * 5]]
    measures = ["x_m", "y_m", "width_m", "height_m"]
    table = pd.DataFrame(rows, columns=["file", "frame", *measures, "kind"])
    return table.astype(dict.fromkeys(measures, float))


def _set_up_sonar(scenario: Scenario, rng: np.random.Generator) -> tuple[Fan, dict[str, float]]:
    beams = scenario.beams or int(rng.choice(list(_MODES), p=[0.5, 0.3, 0.1, 0.1]))
    far = rng.uniform(8 if scenario.fish > 150 else 4.5, 18 if beams > 64 else 12)
    near, far = scenario.window_m or (rng.uniform(0.7, 0.45 * far), far)
    metres_per_us = _SOUND_SPEED * 1e-6 / 2
    period_us = max(4, round((far - near) / rng.uniform(500, 1100) / metres_per_us))
    samples, delay_us = (
        round((far - near) / (period_us * metres_per_us)),
        round(near / metres_per_us),
    )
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
