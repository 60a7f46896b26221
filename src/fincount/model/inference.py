"""Run the network on frames: at the usual size, and again larger where that would help."""

from collections.abc import Iterable, Iterator
from itertools import batched, groupby

import numpy as np

from fincount.core.arrays import Pixels
from fincount.core.memo import ArrayMemo
from fincount.core.types import Frame
from fincount.media.motion import as_stills_while_moving
from fincount.model.card import Card
from fincount.model.inputs import stack_frame, stack_planes
from fincount.model.maps import Maps, run_tiled
from fincount.model.runtime import OnnxBackend
from fincount.model.zoom import Zoomer, wants_closer_look

# No reef passes for this many fish. A school that lingers does, and is no scenery.
_SCHOOL_IN_BACKGROUND = 12


def look(card: Card, backend: OnnxBackend, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Maps]]:
    """Each frame as it was last looked at, with its maps. The choice rests on that frame alone."""
    calibration, zoomer = card.calibration, Zoomer()
    may_go_still = calibration.discounts_scenery and calibration.for_stills is not None

    def run(stacks: list[Pixels]) -> list[Maps]:
        return [
            maps
            for _, alike in groupby(stacks, lambda stack: stack.shape)
            for maps in run_tiled(backend, np.stack(list(alike)), card.architecture.stride)
        ]

    scenery_maps = ArrayMemo(lambda pixels: run([stack_planes(pixels)])[0], 8)

    def with_scenery(frame: Frame) -> tuple[Frame, Maps | None]:
        if frame.scenery is not None:
            return frame, scenery_maps(frame.scenery)
        if frame.background is None or not calibration.discounts_scenery:
            return frame, None
        scenery = scenery_maps(frame.background)
        if may_go_still and scenery.density.sum() > _SCHOOL_IN_BACKGROUND:
            return Frame(frame.picture), None
        return frame, scenery

    def at_zoom(chosen: list[Frame], zoom: float) -> list[tuple[Frame, Maps]]:
        pairs = [with_scenery(zoomer.frame(frame, zoom)) for frame in chosen]
        outputs = run([stack_frame(frame) for frame, _ in pairs])
        return [
            (frame, maps.without_scenery(scenery) if scenery else maps)
            for (frame, scenery), maps in zip(pairs, outputs, strict=True)
        ]

    frames = as_stills_while_moving(frames) if may_go_still else frames
    for batch in batched(frames, backend.batch_size, strict=False):
        seen = dict(enumerate(at_zoom(list(batch), 1.0)))
        if card.closer_look:
            again = [n for n, (_, maps) in seen.items() if wants_closer_look(maps, card)]
            closer = at_zoom([batch[n] for n in again], card.closer_look.zoom)
            seen.update(zip(again, closer, strict=True))
        yield from seen.values()
