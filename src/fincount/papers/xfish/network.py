"""The paper's networks."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fincount.model.card import Architecture
from fincount.papers.backbone import unit_range_backbone
from fincount.training.networks import LUMA, Network


class XFish(Network):
    """Konovalov et al. 2019. XFishMp pools and then classifies; XFishHmMp does it the other way."""

    def __init__(self, architecture: Architecture, pretrained: bool) -> None:
        super().__init__()
        self.pool_first = architecture.head == "xfish-mp"
        self.to_rgb = nn.Conv2d(1, 3, 1)
        # It starts as grey. Random false colours would throw away much of the pretraining.
        nn.init.ones_(self.to_rgb.weight)
        self.to_rgb.bias = nn.Parameter(torch.zeros(3))
        self.backbone = unit_range_backbone(architecture.backbone, pretrained)
        last = nn.Conv2d(self.backbone.num_features, 1, 1)
        nn.init.zeros_(last.weight)
        self.head = nn.Sequential(nn.Dropout(0.5), last)

    def forward(self, grey: Tensor) -> Tensor:
        """Logits for pictures that already have their border; the highest is the frame's."""
        grey = grey.float()
        grey = grey - grey.amin((2, 3), keepdim=True)
        grey = grey / grey.amax((2, 3), keepdim=True).clamp(min=1)
        features = self.backbone.forward_features(self.to_rgb(grey))
        logits: Tensor = self.head(features.amax((2, 3), True) if self.pool_first else features)
        return logits.float()

    def maps(self, stack: Tensor) -> dict[str, Tensor]:
        height, width = stack.shape[2:]
        down, across = xfish_border(height), xfish_border(width)
        grey = (stack[:, :3].float() * torch.tensor(LUMA, device=stack.device)[:, None, None]).sum(
            1
        )
        heat = self(F.pad(grey[:, None], (across, across, down, down))).sigmoid()
        if not self.pool_first:
            # XFishHm, the heatmap, cut back to the picture.
            heat = F.interpolate(heat, scale_factor=4.0)
            heat = heat[:, :, down // 8 : (down + height) // 8, across // 8 : (across + width) // 8]
        return {"density": heat * 0, "centres": heat, "variance": heat * 0}


def xfish_border(length: int) -> int:
    """5% of a side, to the nearest cell."""
    return (length + 80) // 160 * 8
