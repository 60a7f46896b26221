"""The clock and the soak window of stills, which go by the times at which they were taken."""

import logging
from dataclasses import replace

from fincount.core.deployment import Deployment
from fincount.core.names import some_of
from fincount.media.stills import still_header, times_taken
from fincount.surveying.discover import Part, Recording

_log = logging.getLogger("fincount")


def timed_stills(
    recording: Recording, deployment: Deployment, sequence: bool
) -> tuple[Recording, Deployment] | None:
    """The stills within the window, which starts from the earliest. None if there are none."""
    (part,) = recording.parts
    names = dict(zip(part.paths, part.names, strict=True))
    tiffs = [path for path in part.paths if path.suffix.lower() in (".tif", ".tiff")]
    if stacks := [names[path] for path in tiffs if still_header(path).pages > 1]:
        note = f"only the first page of {some_of(stacks)} was read; save each page as a file"
        _log.warning("%s: %s", recording.name, note)
        deployment = deployment.noting(note)

    windowed = deployment.start_s > 0 or deployment.end_s is not None
    times = times_taken(part.paths if windowed else (part.paths[0], part.paths[-1]))
    walls = {path: time.replace(tzinfo=None) for path, time in times.items()}
    # A camera that states two offsets follows the wall clock, and does not run on from its first.
    if len({time.utcoffset() for time in times.values()}) == 1:
        deployment = replace(deployment, recorded_start=min(times.values()))
    if not windowed:
        return recording, deployment
    if len(set(walls.values())) < 2:
        note = "its stills have no times to go by, so the start and end were not applied"
        return recording, deployment if sequence else deployment.noting(note)

    first = min(walls.values())
    kept = [
        path
        for path in part.paths
        if path not in walls or deployment.covers((walls[path] - first).total_seconds())
    ]
    if not kept:
        _log.warning("%s: no still was taken between the start and the end", recording.name)
        return None
    if undated := [names[path] for path in kept if path not in walls]:
        deployment = deployment.noting(f"stills without a time were kept ({some_of(undated)})")
    part = Part(tuple(kept), tuple(names[path] for path in kept))
    return replace(recording, parts=(part,)), replace(deployment, start_s=0.0, end_s=None)
