"""The one training loop."""

import copy
import math
import time
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import batched, groupby

import numpy as np
import torch
from torch import nn

from fincount.core.errors import FincountError
from fincount.core.progress import Progress
from fincount.core.system import keep_freed_memory
from fincount.model.inputs import stack_planes
from fincount.training.batches import batches
from fincount.training.checkpoint import Checkpoint
from fincount.training.depthwise import QuickDepthwise
from fincount.training.methods.base import Method
from fincount.training.networks import Network
from fincount.training.schedules import TrainingState

_CHECKPOINT_EVERY_S = 60
_SHOW_EVERY_S = 1
_AVERAGE_EVERY_STEPS = 8
_CHECKS_IN_A_SHORT_RUN = 40
_LOG_EVERY_STEPS, _VALIDATE_EVERY_STEPS = 100, 1000


@dataclass(frozen=True)
class Budget:
    """Training ends after `steps`, or at `deadline` (a `time.monotonic`) if that comes first."""

    device: torch.device
    seed: int
    steps: int
    deadline: float
    checkpoint: Checkpoint
    progress: Progress
    adapting: bool = False


def fit[N: Network](network: N, method: Method, budget: Budget) -> tuple[N, TrainingState]:
    """The network to keep, and how it went. The papers keep their best epoch; the default
    keeps a running average of its weights."""
    schedule, on_gpu = method.recipe.schedule, budget.device.type == "cuda"
    torch.backends.cudnn.benchmark = True
    keep_freed_memory(megabytes=2000)
    averaging = schedule.shape == "trapezoid"
    network.to(budget.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    kept = copy.deepcopy(network)
    both = nn.ModuleDict({"current": network, "kept": kept})
    if frozen := method.recipe.frozen_stages:
        network.freeze(frozen)
    # When adapting, one site's statistics would replace those of every site that the model knew.
    keep_statistics = budget.adapting or bool(frozen)
    optimiser = _optimiser(network, averaging)
    state = budget.checkpoint.restore(both, optimiser)
    if state.done >= 1:
        return kept.eval(), state
    epoch_steps = steps_per_epoch(method)
    pace = _Pace(budget, state)
    _set_training(network, keep_statistics)
    for batch in batches(method, budget.seed, state.step, budget.device):
        for group in optimiser.param_groups:
            group["lr"] = state.learning_rate(schedule) * group["share"]
        if state.step >= (method.recipe.settled_after or math.inf) and network.backbone.training:
            # By now its statistics fit the footage. Fixed, they save a quarter of each step.
            network.backbone.eval()
        halved = torch.autocast(
            budget.device.type, torch.bfloat16, enabled=on_gpu or _has_bfloat16()
        )
        with halved, nullcontext() if on_gpu else QuickDepthwise():
            loss = method.loss(network, batch)
        optimiser.zero_grad()
        loss.backward()
        if averaging:
            nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        optimiser.step()
        pace.advance(loss)

        if averaging and (state.step % _AVERAGE_EVERY_STEPS == 0 or state.done >= 1):
            blend(kept, network, min(1.0, _AVERAGE_EVERY_STEPS / (0.08 * state.step)))
        if averaging and (state.step % _LOG_EVERY_STEPS == 0 or state.done >= 1):
            due = state.step % _VALIDATE_EVERY_STEPS == 0 or state.done >= 1
            state.write_down(_validation_error(kept, method, budget.device) if due else None)
        if not averaging and pace.check_is_due(epoch_steps):
            state.write_down(error := _validation_error(network, method, budget.device))
            # With nothing to validate on, the latest weights always count as the best.
            if state.record(-state.step if error is None else error):
                blend(kept, network, 1.0)
            if state.restart_if_stalled(schedule):
                blend(network, kept, 1.0)
                optimiser.state.clear()
            _set_training(network, keep_statistics)
            pace.checked()
        if state.done >= 1 or pace.save_is_due():
            budget.checkpoint.save(both, optimiser, state)
        if state.done >= 1:
            break
    return kept.eval(), state


def _has_bfloat16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def steps_per_epoch(method: Method) -> int:
    schedule = method.recipe.schedule
    return math.ceil(len(method.data.labelled) * schedule.epoch_factor / schedule.batch)


@torch.no_grad()
def blend(target: nn.Module, source: nn.Module, share: float) -> None:
    """Move the weights of `target` a share of the way to those of `source`."""
    own, other = (
        [tensor for tensor in module.state_dict().values() if tensor.is_floating_point()]
        for module in (target, source)
    )
    torch._foreach_lerp_(own, other, share)


class _Pace:
    """Keeps `TrainingState.done` in step with the clock, and says when to validate and to save."""

    def __init__(self, budget: Budget, state: TrainingState) -> None:
        self._budget, self._standing = budget, state
        self._resumed_at = state.done
        self._started = self._saved = self._shown = self._checked = time.monotonic()
        self._checked_at_done, self._check_began, self._check_s = state.done, 0.0, 0.0

    def advance(self, loss: torch.Tensor) -> None:
        budget, state, now = self._budget, self._standing, time.monotonic()
        state.step += 1
        state.loss_sum += (value := loss.item())
        if not math.isfinite(value):
            raise FincountError(f"training diverged at step {state.step}")
        # A resumed run needs only the time that the unbroken one had left.
        by_time = self._resumed_at + (now - self._started) / max(
            budget.deadline - self._started, 1e-3
        )
        state.done = min(1.0, max(state.step / budget.steps, by_time))
        if now - self._shown > _SHOW_EVERY_S or state.done >= 1:
            self._shown = now
            errors = [f", validation error {e:.2f}" for *_, e in state.log if e is not None]
            last = errors[-1] if errors else ""
            budget.progress(state.done, f"Training: step {state.step:,}, loss {value:.2f}{last}")

    def check_is_due(self, epoch_steps: int) -> bool:
        """After each epoch, and more often when the time limit allows few epochs."""
        state, now = self._standing, time.monotonic()
        self._check_began = now
        overdue = state.done - self._checked_at_done > 1 / _CHECKS_IN_A_SHORT_RUN
        due = state.step % epoch_steps == 0 or (overdue and math.isfinite(self._budget.deadline))
        affordable = math.isinf(self._budget.deadline) or now - self._checked > 6 * self._check_s
        return state.done >= 1 or (due and affordable)

    def checked(self) -> None:
        self._checked, self._checked_at_done = time.monotonic(), self._standing.done
        self._check_s = self._checked - self._check_began

    def save_is_due(self) -> bool:
        if due := time.monotonic() - self._saved > _CHECKPOINT_EVERY_S:
            self._saved = time.monotonic()
        return due


def _optimiser(network: Network, default_recipe: bool) -> torch.optim.Optimizer:
    """Plain Adam for the papers. Ours decays filters, and moves pretrained ones more slowly."""
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        share = network.backbone_rate if name.startswith("backbone") else 1.0
        decay = 0.05 if default_recipe and parameter.ndim > 1 else 0.0
        groups.setdefault((share, decay), []).append(parameter)
    return torch.optim.AdamW(
        [
            {"params": p, "share": share, "weight_decay": decay}
            for (share, decay), p in groups.items()
        ],
        fused=True,
    )


def _set_training(network: Network, keep_statistics: bool) -> None:
    network.train()
    if keep_statistics:
        for module in network.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()


@torch.no_grad()
def _validation_error(network: Network, method: Method, device: torch.device) -> float | None:
    network.eval()
    pixels, errors = method.data.pixels, []
    for _, alike in groupby(method.data.validation, lambda example: example.image.shape):
        for chunk in batched(alike, 32 if device.type == "cuda" else 4, strict=False):
            slots = ((e.image, e.background, e.previous, e.following) for e in chunk)
            stacks = [
                stack_planes(pixels[a], *(s and pixels[s] for s in rest)) for a, *rest in slots
            ]
            maps = network.maps(torch.from_numpy(np.stack(stacks)).to(device))
            errors.append(method.validation_error(maps, list(chunk)))
    error = float(torch.cat(errors).nanmean()) if errors else math.nan
    return None if math.isnan(error) else error
