"""Make the bundled crop model. Nothing is trained: it is an ImageNet network, cut short.

    python -m fincount.training.crop_model DATA/{aquarium,portraits,rockfish,fjord}/labels.csv

The fish in those label sets only set the centre and spread of each feature. Stored examples are
comparable only under one crop model, so a change here needs a new `model.crops.VERSION`.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import timm
import torch
from torch import Tensor
from torch.nn import functional as F

from fincount.analysis.taxa import EMBEDDING
from fincount.core.arrays import Pixels
from fincount.labels.footage import clips_of
from fincount.labels.read import read_labels
from fincount.model.crops import BUNDLED_GRAPH, CROP_VIEW, crop
from fincount.model.inputs import stack_planes
from fincount.training.export import export_traced
from fincount.training.networks import Network

BACKBONE = "mobilenetv3_large_100.ra_in1k"
_FRAMES_A_SET = 150


class CropNetwork(Network):
    """Early stages hold colour and pattern, and late ones shape. Together they tell species apart
    better than the last alone. Each is averaged with most weight in the middle, on the fish."""

    centre: Tensor
    gain: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.backbone = timm.create_model(BACKBONE, pretrained=True).eval()
        self.register_buffer("centre", torch.zeros(EMBEDDING))
        self.register_buffer("gain", torch.ones(EMBEDDING))

    def stages(self, stack: Tensor) -> list[Tensor]:
        net = self.backbone
        mean, std = (torch.tensor(net.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
        layer = net.blocks[0](net.bn1(net.conv_stem((stack[:, :3].float() / 255 - mean) / std)))
        pooled = []
        for stage in net.blocks[1:-1]:
            layer = stage(layer)
            down, across = map(_bell, layer.shape[2:])
            pooled.append((layer * down[:, None] * across).sum((2, 3)))
        return pooled

    def maps(self, stack: Tensor) -> dict[str, Tensor]:
        features = torch.cat(self.stages(stack), 1)
        return {"embedding": F.normalize((features - self.centre) * self.gain)}

    @torch.no_grad()
    def standardise(self, stacks: Pixels) -> None:
        batches = map(self.stages, torch.from_numpy(stacks).split(8))
        stages = [torch.cat(parts) for parts in zip(*batches, strict=True)]
        spreads = [stage.std(0) + 0.1 * stage.std(0).mean() for stage in stages]
        self.centre = torch.cat([stage.mean(0) for stage in stages])
        # A wide stage counts for more than a narrow one, but not in proportion.
        self.gain = torch.cat([len(spread) ** -0.25 / spread for spread in spreads])


def _bell(cells: int) -> Tensor:
    return (-0.5 * ((torch.arange(cells) + 0.5 - cells / 2) / (0.22 * cells)) ** 2).softmax(0)


def _crops(path: str) -> Iterator[Pixels]:
    labels = read_labels(path)
    marks = labels.marks
    items = marks.loc[(marks["kind"] == "fish") & marks["width"].notna(), "item"].unique()
    chosen = labels.frames.index.to_series().isin(items[:: -(-len(items) // _FRAMES_A_SET)])
    for clip in clips_of(labels, chosen):
        for item, frame in clip.frames(CROP_VIEW, context=False):
            yield stack_planes(crop(frame.picture, *labels.marks_of(item)[0].reshape(2, 2)))


def build_crop_model(label_files: list[str], output: Path = BUNDLED_GRAPH) -> None:
    network = CropNetwork()
    network.standardise(np.stack([stack for path in label_files for stack in _crops(path)]))
    output.write_bytes(export_traced(network))


if __name__ == "__main__":
    build_crop_model(sys.argv[1:])
