"""Drop the inner channels that cost a camera network the most time for the least effect.

Channels go one at a time, by Optimal Brain Surgeon (Hassibi and Stork 1993): those that stay are
refitted to stand in for each one that goes. An error weighs as much as it would change the maps.
"""

import heapq
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from fincount.core.types import no_progress
from fincount.training.data import prepare_data
from fincount.training.methods.default import DefaultMethod
from fincount.training.networks import Network
from fincount.training.plan import Plan
from fincount.training.store import PixelStore
from fincount.training.widths import expanding_blocks, keep_channels

BATCHES = 24
# ONNX Runtime works on blocks of 8 channels, so fewer would save nothing.
GROUP = 8
# A channel's own filter and traffic, as so many multiplications for each cell.
DEPTHWISE_COST = 60


@dataclass
class Moments:
    """Sums over training crops. Each row of `projected` and `gated` ends in a 1, for the bias."""

    block: nn.Module
    projected: Tensor | float = 0.0
    gated: Tensor | float = 0.0
    sensitivity: Tensor | float = 0.0
    cost: float = 0.0
    seen: dict[str, Tensor] = field(default_factory=dict)

    def watch(self) -> list:
        def keep(name: str, layer: nn.Module):
            def hook(_, inputs, output):
                self.seen |= {f"into {name}": inputs[0].detach(), name: output}

            return layer.register_forward_hook(hook)

        return [keep(name, getattr(self.block, name)) for name in ("conv_pw", "se", "conv_pwl")]

    def add(self, gradient: Tensor) -> None:
        gradient, inner = _rows(gradient), _with_one(_rows(self.seen["into conv_pwl"]))
        # The few cells near fish decide the count, but the others must stay quiet.
        weights = gradient.square().sum(1, keepdim=True)
        weights = weights / weights.mean() + 0.5
        self.projected += ((inner * weights).T @ inner).double() / len(inner)
        self.sensitivity += (gradient.T @ gradient).double()
        gated = _with_one(_rows(self.seen["into se"])[::3])
        self.gated += (gated.T @ gated).double()
        wide, narrow = self.seen["into conv_pw"], self.seen["conv_pwl"]
        self.cost = wide.numel() + narrow.numel() + DEPTHWISE_COST * wide[:, 0].numel()

    def order_of_removal(self) -> list[tuple[float, list[int]]]:
        """Groups of channels, with the harm that each does for the time that it saves."""
        weights = self.block.conv_pwl.weight.detach().flatten(1).double()
        weights, inverse = nn.functional.pad(weights, (0, 1)), _damped(self.projected).inverse()
        gone, harms = [], []
        for _ in range(weights.shape[1] * 7 // 8 // GROUP * GROUP):
            harm = (weights * (self.sensitivity @ weights)).sum(0) / inverse.diagonal()
            harm[[*gone, -1]] = torch.inf
            gone.append(least := int(harm.argmin()))
            harms.append(float(harm[least]) / self.cost)
            shares = inverse[least] / inverse[least, least]
            weights.addr_(weights[:, least].clone(), shares, alpha=-1)
            inverse.addr_(inverse[:, least].clone(), shares, alpha=-1)
        starts = range(0, len(gone), GROUP)
        return [(sum(harms[i : i + GROUP]), gone[i : i + GROUP]) for i in starts]

    @torch.no_grad()
    def remove(self, gone: set[int]) -> None:
        block = self.block
        kept = [i for i in range(len(block.conv_pw.weight)) if i not in gone]
        block.bn3.running_mean -= _refit(block.conv_pwl, self.projected, kept)
        if not isinstance(block.se, nn.Identity):
            block.se.conv_reduce.bias += _refit(block.se.conv_reduce, self.gated, kept)
        keep_channels(block, torch.tensor(kept))


def thin(network: Network, plan: Plan, share: float) -> None:
    """Save `share` of the work in the network's expanding blocks, judged on training rows."""
    remove_least_useful(measure(network, plan), share)


def measure(network: Network, plan: Plan) -> list[Moments]:
    moments = [Moments(block) for block in expanding_blocks(network).values()]
    hooks, rng = [hook for each in moments for hook in each.watch()], np.random.default_rng(0)
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        data = prepare_data(PixelStore(Path(scratch, "pixels")), plan, no_progress)
        method = DefaultMethod(plan.recipe, data, rng)
        for _ in range(BATCHES):
            maps = network.maps(torch.from_numpy(method.batch(rng)["crops"]))
            # The root lets faint marks matter too, and the signs keep cells from cancelling.
            probe = ((maps[:, :2] + 1e-3).sqrt() * torch.randn_like(maps[:, :2]).sign()).sum()
            gradients = torch.autograd.grad(probe, [each.seen["conv_pwl"] for each in moments])
            for each, gradient in zip(moments, gradients, strict=True):
                each.add(gradient)
    for hook in hooks:
        hook.remove()
    return moments


def remove_least_useful(moments: list[Moments], share: float) -> None:
    to_save = share * sum(each.cost * len(each.block.conv_pw.weight) for each in moments)
    queues = [[(*group, i) for group in m.order_of_removal()] for i, m in enumerate(moments)]
    gone: list[set[int]] = [set() for _ in moments]
    for _, channels, index in heapq.merge(*queues):
        if to_save <= 0:
            break
        gone[index].update(channels)
        to_save -= GROUP * moments[index].cost
    for each, channels in zip(moments, gone, strict=True):
        each.remove(channels)


def _refit(layer: nn.Conv2d, moments: Tensor, kept: list[int]) -> Tensor:
    """Least squares for the layer's old output from the kept inputs. Gives the bias it needs."""
    moments, used = _damped(moments), [*kept, -1]
    wanted = moments[used, :-1] @ layer.weight.flatten(1).double().T
    fitted = torch.linalg.solve(moments[used][:, used], wanted).T.float()
    layer.weight[:, kept, 0, 0] = fitted[:, :-1]
    return fitted[:, -1]


def _damped(moments: Tensor) -> Tensor:
    return moments + 1e-4 * moments.diagonal().mean() * torch.eye(len(moments))


def _rows(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).flatten(0, 2)


def _with_one(rows: Tensor) -> Tensor:
    return nn.functional.pad(rows, (0, 1), value=1.0)
