"""Quicker gradients for depthwise convolutions, which take most of a training step on a CPU.

oneDNN has fast code for their forward pass, and for weight gradients up to three columns wide. It
is up to 30 times slower on the rest, so the same gradients are made of the fast calls here.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.grad import conv2d_weight
from torch.overrides import TorchFunctionMode

_FAST_COLUMNS = 3


class QuickDepthwise(TorchFunctionMode):
    """Inside this context, depthwise convolutions record the quicker backward pass."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is F.conv2d and len(args) == 7:
            x, weight, bias, (step, across), padding, dilation, groups = args
            side = weight.shape[2]
            usual = (step, side, (side // 2,) * 2, (1, 1))
            plain = (
                bias is None and side % 2 and (across, weight.shape[3], padding, dilation) == usual
            )
            if plain and groups == x.shape[1] == len(weight) > 1:
                return _Depthwise.apply(x, weight.to(x.dtype), step)
        return func(*args, **(kwargs or {}))


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, step: int) -> Tensor:
        context.save_for_backward(x, weight)
        context.step = step
        return F.conv2d(x, weight, None, step, weight.shape[2] // 2, 1, len(weight))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (x, weight), step = context.saved_tensors, context.step
        channels, side, half = len(weight), weight.shape[2], weight.shape[2] // 2
        spread = gradient = gradients[0].to(x.dtype, memory_format=torch.channels_last)
        if step > 1:
            spread = torch.zeros_like(x)
            spread[:, :, ::step, ::step] = gradient
        of_input = F.conv2d(spread, weight.flip(2, 3), None, 1, half, 1, channels)

        def of_columns(first: int) -> Tensor:
            part = F.pad(x, (half - first, first + _FAST_COLUMNS - 1 - half, half, half))
            shape = (channels, 1, side, _FAST_COLUMNS)
            columns: Tensor = conv2d_weight(part, shape, gradient, step, 0, 1, channels)
            return columns

        if side <= _FAST_COLUMNS:
            of_weight = conv2d_weight(x, weight.shape, gradient, step, half, 1, channels)
        else:
            parts = [of_columns(first) for first in range(0, side, _FAST_COLUMNS)]
            of_weight = torch.cat(parts, 3)[..., :side]
        return of_input, of_weight, None
