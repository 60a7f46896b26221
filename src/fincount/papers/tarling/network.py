"""The paper's network."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fincount.model.card import Architecture
from fincount.papers.backbone import unit_range_backbone
from fincount.training.networks import Network


class Tarling(Network):
    """Tarling et al. 2022: one 1x1 convolution gives a density map and a noise map."""

    def __init__(self, architecture: Architecture, pretrained: bool) -> None:
        super().__init__()
        self.backbone = unit_range_backbone(architecture.backbone, pretrained)
        self.head = nn.Conv2d(self.backbone.num_features, 2, 1)
        # Other backbones end in larger features than the paper's, and would start far too high.
        gain = 1.0 if architecture.backbone.startswith("resnet") else 0.05
        nn.init.xavier_uniform_(self.head.weight, gain)
        # Above zero, or a ReLU can die before it has learned anything.
        self.head.bias = nn.Parameter(torch.full((2,), 0.01))

    def forward(self, stack: Tensor) -> Tensor:
        features = self.backbone.forward_features(stack[:, :3].float() / 255)
        with torch.autocast(stack.device.type, enabled=False):
            return F.relu(self.head(features.float()))

    def maps(self, stack: Tensor) -> dict[str, Tensor]:
        density, noise = self(stack).chunk(2, 1)
        ones = torch.ones_like(density)
        # The noise map sums to the log of the expected error.
        error = noise.sum((2, 3), keepdim=True).clamp(max=20).exp()
        variance = ones * error**2 / ones.sum((2, 3), keepdim=True)
        return {"density": density, "centres": 1 - (-density).exp(), "variance": variance}
