"""The crop model: what a fish looks like, as a vector that is near those of its kind."""

from compression import zstd
from functools import cache
from pathlib import Path

import cv2
import msgspec
import numpy as np

from fincount.analysis.taxa import EMBEDDING, TaxonExamples
from fincount.core.arrays import Floats, Ints, Pixels
from fincount.core.detections import Detections
from fincount.core.errors import InputError
from fincount.core.geometry import Sizing, View
from fincount.core.system import usable_cores
from fincount.core.types import Picture
from fincount.core.versioned import refuse_newer
from fincount.media.source import Source
from fincount.model.file import TAXA, optional_parts
from fincount.model.inputs import stack_planes
from fincount.model.runtime import OnnxBackend

BUNDLED_GRAPH = Path(__file__).with_name("bundled") / "crops.onnx"
VERSION = 1
"""Embeddings can be compared only if the same version of the crop model made them."""
SIDE = 128
CROP_VIEW = View(Sizing(max_pixels=1920 * 1080))
"""How large to read a picture that crops are cut from."""
_SHARE_WITHOUT_BOX = 1 / 8
_LEAST_PIXELS = 12


class CropModel:
    def __init__(self, graph: bytes, threads: int) -> None:
        self._backend = OnnxBackend(graph, threads)

    def embed(self, picture: Picture, fish: Detections) -> Floats:
        """A float16 row of unit length for each fish in the picture."""
        if not len(fish):
            return np.empty((0, EMBEDDING), np.float16)
        stacks = [stack_planes(crop(picture, *box)) for box in zip(fish.xy, fish.wh, strict=True)]
        return self._backend(np.stack(stacks))["embedding"].astype(np.float16)

    def describe(self, source: Source, frames: Ints, fish: Detections) -> Floats:
        """Embed fish that are in the given frame numbers of a source. Each frame is decoded once.

        A row is NaN if its frame cannot be read.
        """
        embeddings = np.full((len(fish), EMBEDDING), np.nan, np.float16)
        order = np.argsort(frames, kind="stable")
        numbers, starts = np.unique(frames[order], return_index=True)
        pictures = source.read(numbers.tolist(), CROP_VIEW) if len(fish) else ()
        for rows, picture in zip(np.split(order, starts)[1:], pictures, strict=True):
            if isinstance(picture, Picture):
                embeddings[rows] = self.embed(picture, fish[rows])
        return embeddings


@cache
def load_crop_model() -> CropModel:
    return CropModel(BUNDLED_GRAPH.read_bytes(), usable_cores())


def crop(picture: Picture, xy: Floats, wh: Floats, side: int = SIDE) -> Pixels:
    """The square around a fish's box, `side` pixels wide. `xy` and `wh` are in source units."""
    pixels, placement = picture.pixels, picture.placement
    length = np.abs(wh / placement.scale_xy).max()
    if np.isnan(length):
        length = _SHARE_WITHOUT_BOX * min(pixels.shape[:2])
    whole = int(np.clip(length, _LEAST_PIXELS, max(pixels.shape)))
    # OpenCV puts pixel centres at whole numbers, and repeats the edge beyond the picture.
    square = cv2.getRectSubPix(pixels, (whole, whole), (placement.to_working(xy) - 0.5).tolist())
    method = cv2.INTER_AREA if whole > side else cv2.INTER_CUBIC
    return cv2.resize(square, (side, side), interpolation=method)


def pack_examples(examples: TaxonExamples) -> bytes:
    return msgspec.msgpack.encode([VERSION, examples.pack()])


def read_examples(model: Path) -> TaxonExamples:
    """The named fish that a model file carries. Most carry none."""
    if not (stored := optional_parts(model).get(TAXA)):
        return TaxonExamples.none()
    try:
        version, packed = msgspec.msgpack.decode(stored, type=tuple[int, bytes])
        refuse_newer(model, version, VERSION)
        examples = TaxonExamples.unpack(packed)
        examples.embedding.reshape(len(examples), EMBEDDING)
    except (msgspec.DecodeError, zstd.ZstdError, TypeError, ValueError) as error:
        raise InputError(model, "its examples of named fish are damaged") from error
    return examples
