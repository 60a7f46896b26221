"""Run the network on frames: at the usual size, and again larger or smaller where that helps."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import batched, compress, groupby

import numpy as np

from fincount.core.arrays import Pixels
from fincount.core.memo import ArrayMemo
from fincount.core.types import Frame
from fincount.media.motion import with_context_that_helps
from fincount.media.sonar.rendered import between_sides
from fincount.model.card import Card
from fincount.model.inputs import stack_frame, stack_planes
from fincount.model.maps import Maps, run_tiled
from fincount.model.runtime import OnnxBackend
from fincount.model.zoom import Zoomer, further_looks

_USUAL_DISCOUNT = 0.87


def look(card: Card, backend: OnnxBackend, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Maps]]:
    """Each frame as it was last looked at, with its maps. The choice rests on that frame alone."""
    zoomer = Zoomer()

    def run(stacks: list[Pixels]) -> list[Maps]:
        return [
            maps
            for _, alike in groupby(stacks, lambda stack: stack.shape)
            for maps in run_tiled(backend, np.stack(list(alike)), card.architecture.stride)
        ]

    scenery = ArrayMemo(lambda pixels: run([stack_planes(pixels)])[0], 8)
    fan, rules = ArrayMemo(between_sides, 2), card.calibration

    def cleaned(frame: Frame, maps: Maps) -> Maps:
        if card.calibration.discounts_scenery and frame.window and frame.background is None:
            # A moving camera has no scenery to discount, but the threshold allows for a discount.
            maps = replace(maps, centres=maps.centres * _USUAL_DISCOUNT)
        if frame.scenery is not None:
            maps = maps.without_scenery(scenery(frame.scenery))
        # Raw sonar has an area, and nothing but black beside its fan.
        if rules.keeps_to_fan and frame.picture.area_m2 is None:
            still = frame.picture.pixels if frame.background is None else frame.background
            inside = fan(still, card.architecture.stride)
            maps = maps if inside is None else maps.within(inside)
        return maps.near_peaks(rules.least_peak) if rules.least_peak else maps

    def at_zoom(chosen: list[Frame], zoom: float) -> list[tuple[Frame, Maps]]:
        drawn = [zoomer.frame(frame, zoom) for frame in chosen]
        return [
            (frame, cleaned(frame, maps))
            for frame, maps in zip(drawn, run(list(map(stack_frame, drawn))), strict=True)
        ]

    if card.calibration.discounts_scenery:
        frames = with_context_that_helps(frames)
    rule, stride = card.closer_look, card.architecture.stride
    for batch in batched(frames, backend.batch_size, strict=False):
        seen = at_zoom(list(batch), 1.0)
        if rule:
            wanted = [
                further_looks(frame, maps, rule, stride)
                for frame, (_, maps) in zip(batch, seen, strict=True)
            ]
            closer, wider = (
                iter(at_zoom(list(compress(batch, flags)), zoom))
                for flags, zoom in zip(
                    zip(*wanted, strict=True), (rule.zoom, 1 / rule.zoom), strict=True
                )
            )
            large = rule.large_pixels / stride
            for n, ((frame, maps), (is_close, is_wide)) in enumerate(
                zip(seen, wanted, strict=True)
            ):
                if is_wide:
                    maps = maps.with_large_fish(next(wider)[1], rule.zoom, large)
                if is_close:
                    frame, finer = next(closer)
                    maps = finer.with_large_fish(maps, rule.zoom, large * rule.zoom)
                seen[n] = frame, maps
        yield from seen
