"""The networks. Each takes the uint8 stack of `model.inputs` and does its own normalising."""

import logging
from collections.abc import Callable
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
_LUMA = (0.299, 0.587, 0.114)


class Network(nn.Module):
    """`forward` gives what the losses need. `maps` gives, by name, those of `model.maps.Maps`
    that the network has, each of shape (frames, channels, rows, columns)."""

    backbone: Any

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
        mix[6:, :3] = torch.tensor(_LUMA)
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

    projection: Tensor
    offset: Tensor

    def __init__(self, architecture: Architecture, pretrained: bool) -> None:
        super().__init__()
        self.standardise = Standardise()
        self.backbone = _backbone(architecture.backbone, pretrained, features_only=True)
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
        last = nn.Conv2d(width, 5, 1)
        nn.init.zeros_(last.weight)
        last.bias = nn.Parameter(torch.tensor([-6.0, -4.5, -7.0, 1.0, 1.0]))
        self.head = nn.Sequential(_separable(width), last)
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
        return {
            "density": F.softplus(raw[:, :1]),
            "centres": raw[:, 1:2].sigmoid(),
            "variance": F.softplus(raw[:, 2:3]),
            "sizes": raw[:, 3:].exp(),
            "features": features,
        }


def _joined(level: Tensor, coarser: Tensor | None) -> Tensor:
    if coarser is None:
        return level
    above = F.interpolate(coarser, scale_factor=2.0)
    return level + above.narrow(2, 0, level.shape[2]).narrow(3, 0, level.shape[3])


class Tarling(Network):
    """Tarling et al. 2022: one 1x1 convolution gives a density map and a noise map."""

    def __init__(self, architecture: Architecture, pretrained: bool) -> None:
        super().__init__()
        self.backbone = _unit_range_backbone(architecture.backbone, pretrained)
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


class XFish(Network):
    """Konovalov et al. 2019. XFishMp pools and then classifies; XFishHmMp does it the other way."""

    def __init__(self, architecture: Architecture, pretrained: bool) -> None:
        super().__init__()
        self.pool_first = architecture.head == "xfish-mp"
        self.to_rgb = nn.Conv2d(1, 3, 1)
        # It starts as grey. Random false colours would throw away much of the pretraining.
        nn.init.ones_(self.to_rgb.weight)
        self.to_rgb.bias = nn.Parameter(torch.zeros(3))
        self.backbone = _unit_range_backbone(architecture.backbone, pretrained)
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
        grey = (stack[:, :3].float() * torch.tensor(_LUMA, device=stack.device)[:, None, None]).sum(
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


_HEADS: dict[str, Callable[[Architecture, bool], Network]] = {
    "pyramid": Pyramid,
    "tarling": Tarling,
    "xfish-mp": XFish,
    "xfish-hm": XFish,
}


def build_network(architecture: Architecture, pretrained: bool) -> Network:
    return _HEADS[architecture.head](architecture, pretrained)


def _backbone(name: str, pretrained: bool, **options: Any) -> Any:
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


@torch.no_grad()
def _unit_range_backbone(name: str, pretrained: bool) -> Any:
    """Both papers feed values from 0 to 1, but timm's weights expect standardised colours. Moving
    the standardising into the first layer keeps the pretraining."""
    backbone = _backbone(name, pretrained, num_classes=0)
    mean, spread = (torch.tensor(backbone.pretrained_cfg[key]) for key in ("mean", "std"))
    stem = _layers(backbone, nn.Conv2d)[0]
    stem.weight.div_(spread[:, None, None])
    shift = stem.weight.sum((2, 3)) @ mean
    if stem.bias is not None:
        stem.bias.sub_(shift)
    elif norms := _layers(backbone, nn.BatchNorm2d):
        norms[0].running_mean.add_(shift)
    return backbone


def _layers(network: nn.Module, kind: type[nn.Module]) -> list[Any]:
    return [module for module in network.modules() if isinstance(module, kind)]


def _widen_stem(backbone: nn.Module) -> None:
    """Let the first convolution take the context too, through weaker copies of its filters."""
    stem = _layers(backbone, nn.Conv2d)[0]
    colour = 3 * stem.weight.detach()
    grey = colour.sum(1, keepdim=True)
    stem.weight = nn.Parameter(torch.cat([colour, 0.3 * colour, 0.1 * grey, 0.1 * grey], 1))
    stem.in_channels = CHANNELS


def _conv(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs))


def _separable(width: int) -> nn.Module:
    depthwise = nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False)
    return nn.Sequential(depthwise, _conv(width, width), nn.ReLU())
