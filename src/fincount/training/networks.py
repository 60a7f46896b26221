"""Our network, and what all have in common. Each takes the uint8 stack of `model.inputs`."""

import logging
from itertools import takewhile
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fincount.core.errors import FincountError
from fincount.model.card import Architecture
from fincount.model.inputs import CHANNELS

FEATURES = 64
LUMA = (0.299, 0.587, 0.114)


class Network(nn.Module):
    """`forward` gives what the losses need. `maps` gives, by name, those of `model.maps.Maps`
    that the network has, each of shape (frames, channels, rows, columns)."""

    backbone: Any
    # Where pretrained layers learn more slowly than new ones, their share of the learning rate.
    backbone_rate = 1.0

    def maps(self, stack: Tensor) -> dict[str, Tensor]:
        raise NotImplementedError

    def freeze(self, stages: int) -> None:
        """Leave the backbone's first stages, and whatever feeds them, as they are."""
        known = [stage["module"] for stage in self.backbone.feature_info]
        if stages > len(known):
            raise FincountError(f"the backbone has only {len(known)} stages to freeze")
        last = self.backbone.get_submodule(known[stages - 1])
        for module in takewhile(lambda module: module is not last, self.modules()):
            for parameter in module.parameters(recurse=False):
                parameter.requires_grad_(False)
        last.requires_grad_(False)


class Standardise(nn.Module):
    """The picture, and its differences from background and neighbours, at a standard contrast.

    Taking out each channel's mean makes the result blind to colour casts and changes of light.
    """

    mix: Tensor
    gain: Tensor

    def __init__(self) -> None:
        super().__init__()
        mix = -torch.eye(CHANNELS)
        mix[:3, :3] = mix[3:6, :3] = torch.eye(3)
        mix[6:, :3] = torch.tensor(LUMA)
        self.register_buffer("mix", mix, persistent=False)
        gain = torch.tensor([0.4] * 3 + [1.5] * 5)
        self.register_buffer("gain", gain[:, None], persistent=False)

    def forward(self, stack: Tensor) -> Tensor:
        with torch.autocast(stack.device.type, enabled=False):
            pixels = stack.float()
            coarse = self.mix @ F.avg_pool2d(pixels, 2, 4).flatten(2)
            mean = coarse.mean(2, keepdim=True)
            contrast = (coarse - mean)[:, :3].square().mean((1, 2), keepdim=True).sqrt()
            gain = self.gain / (contrast + 10)
            # Scaling the small matrix saves passes over the large picture.
            return torch.tanh((gain * self.mix) @ pixels.flatten(2) - gain * mean).view_as(pixels)


class Pyramid(Network):
    """Our default: a mobile backbone and a light top-down neck.

    Its features are a linear `projection` of what its layers hold at each spot. That is fitted
    after training, by `training.features`.
    """

    backbone_rate = 0.5
    projection: Tensor
    offset: Tensor

    def __init__(self, architecture: Architecture, pretrained: bool) -> None:
        super().__init__()
        self.standardise = Standardise()
        self.backbone = load_backbone(architecture.backbone, pretrained, features_only=True)
        _widen_stem(self.backbone)
        blocks = getattr(self.backbone, "blocks", None)
        if blocks is not None and type(blocks[-1][0]).__name__ == "ConvBnAct":
            # A MobileNet ends by widening to 960 channels, which only its classifier needs.
            blocks[-1] = nn.Identity()
        with torch.no_grad():
            features = self.backbone.eval()(torch.zeros(1, CHANNELS, 64, 64))
        widths = [f.shape[1] for f in features if 64 // f.shape[2] >= architecture.stride]
        width = max(32, 6 * architecture.stride)
        self.laterals = nn.ModuleList(_conv(channels, width) for channels in widths)
        self.merges = nn.ModuleList(_separable(width) for _ in widths)
        self.head = nn.Sequential(_separable(width), count_layer(width))
        self.register_buffer("projection", torch.zeros(FEATURES, width + sum(widths)))
        self.register_buffer("offset", torch.zeros(FEATURES))

    def forward(self, stack: Tensor) -> Tensor:
        return self.with_layers(stack)[0]

    def with_layers(self, stack: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The raw maps, and the layers that features are made of, from fine to coarse."""
        features = self.backbone(
            self.standardise(stack).contiguous(memory_format=torch.channels_last)
        )
        merged = None
        for feature, lateral, merge in zip(
            features[::-1], self.laterals[::-1], self.merges[::-1], strict=False
        ):
            merged = merge(_joined(lateral(feature), merged))
        # Small errors in each cell add up in a count, so the last layer keeps full precision.
        hidden = self.head[0](merged)
        with torch.autocast(stack.device.type, enabled=False):
            raw: Tensor = self.head[1](hidden.float())
        finest, *coarser = features[-len(self.laterals) :]
        return raw, [torch.cat([hidden, finest], 1), *coarser]

    def maps(self, stack: Tensor) -> dict[str, Tensor]:
        raw, layers = self.with_layers(stack)
        weights = self.projection[..., None, None].split([layer.shape[1] for layer in layers], 1)
        features = None
        for layer, weight in zip(layers[::-1], weights[::-1], strict=True):
            offset = self.offset if features is None else None
            features = _joined(F.conv2d(layer, weight, offset), features)
        assert features is not None
        return count_maps(raw) | {"features": features}


def count_layer(width: int) -> nn.Conv2d:
    """The layer that gives the raw maps. It starts by seeing next to no fish."""
    layer = nn.Conv2d(width, 5, 1)
    nn.init.zeros_(layer.weight)
    layer.bias = nn.Parameter(torch.tensor([-6.0, -4.5, -7.0, 1.0, 1.0]))
    return layer


def count_maps(raw: Tensor) -> dict[str, Tensor]:
    return {
        "density": F.softplus(raw[:, :1]),
        "centres": raw[:, 1:2].sigmoid(),
        "variance": F.softplus(raw[:, 2:3]),
        "sizes": raw[:, 3:].exp(),
    }


def _joined(level: Tensor, coarser: Tensor | None) -> Tensor:
    if coarser is None:
        return level
    above = F.interpolate(coarser, scale_factor=2.0)
    return level + above.narrow(2, 0, level.shape[2]).narrow(3, 0, level.shape[3])


def load_backbone(name: str, pretrained: bool, **options: Any) -> Any:
    """A timm model. The tag `.random` asks for one without pretrained weights."""
    family, _, tag = name.partition(".")
    if not timm.is_model(family):
        raise FincountError(f"timm has no backbone named {name!r}")
    if not pretrained or tag == "random":
        return timm.create_model(family, **options)
    # It would warn that the classifier's weights go unused.
    logging.getLogger("timm").setLevel(logging.ERROR)
    try:
        return timm.create_model(name, pretrained=True, **options)
    except (OSError, RuntimeError) as error:
        raise FincountError(
            f"the pretrained weights of {name} could not be fetched ({error}); "
            "choose another --backbone, or start --from a model"
        ) from error


def layers_of(network: nn.Module, kind: type[nn.Module]) -> list[Any]:
    return [module for module in network.modules() if isinstance(module, kind)]


def _widen_stem(backbone: nn.Module) -> None:
    """Let the first convolution take the context too, through weaker copies of its filters."""
    stem = layers_of(backbone, nn.Conv2d)[0]
    colour = 3 * stem.weight.detach()
    grey = colour.sum(1, keepdim=True)
    stem.weight = nn.Parameter(torch.cat([colour, 0.3 * colour, 0.1 * grey, 0.1 * grey], 1))
    stem.in_channels = CHANNELS


def _conv(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs))


def _separable(width: int) -> nn.Module:
    depthwise = nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False)
    return nn.Sequential(depthwise, _conv(width, width), nn.ReLU())
