"""The one training loop."""

import copy
import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

from fincount.core.errors import FincountError
from fincount.core.progress import Progress
from fincount.core.system import keep_freed_memory, usable_cores
from fincount.model.inputs import stack_planes
from fincount.training.checkpoint import Checkpoint
from fincount.training.depthwise import QuickDepthwise
from fincount.training.methods.base import Arrays, Method, Tensors
from fincount.training.networks import Network
from fincount.training.schedules import Standing

_CHECKPOINT_EVERY_S = 60
_SHOW_EVERY_S = 1
_AVERAGE_EVERY_STEPS = 8
_CHECKS_IN_A_SHORT_RUN = 40
_MOST_LOADERS = 8
_SETTLED_AFTER_STEPS = 1500


@dataclass(frozen=True)
class Run:
    """Training ends after `steps`, or at `deadline` (a `time.monotonic`) if that comes first."""

    device: torch.device
    seed: int
    steps: int
    deadline: float
    checkpoint: Checkpoint
    progress: Progress
    adapting: bool = False


class _Batches(Dataset[Arrays]):
    """Step n always gets the same batch, whichever process makes it and whenever."""

    def __init__(self, method: Method, seed: int) -> None:
        self._method, self._seed = method, seed

    def __getitem__(self, step: int) -> Arrays:
        return self._method.batch(np.random.default_rng([self._seed, step]))


def fit(network: Network, method: Method, run: Run) -> tuple[Network, int]:
    """The network to keep, and the steps taken. The papers keep their best epoch; the default
    keeps a running average of its weights."""
    schedule, on_gpu = method.recipe.schedule, run.device.type == "cuda"
    torch.backends.cudnn.benchmark = True
    keep_freed_memory(megabytes=2000)
    averaging = schedule.shape == "trapezoid"
    network.to(run.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    kept = copy.deepcopy(network)
    both = nn.ModuleDict({"current": network, "kept": kept})
    if frozen := method.recipe.frozen_stages:
        network.freeze(frozen)
    # When adapting, one site's statistics would replace those of every site that the model knew.
    keep_statistics = run.adapting or bool(frozen)
    optimiser = _optimiser(network, averaging)
    standing = run.checkpoint.restore(both, optimiser)
    if standing.done >= 1:
        return kept.eval(), standing.step
    epoch_steps = steps_per_epoch(method)
    pace = _Pace(run, standing)
    _set_training(network, keep_statistics)
    for batch in _batches(method, run, standing.step):
        for group in optimiser.param_groups:
            group["lr"] = standing.learning_rate(schedule) * group["share"]
        if averaging and standing.step >= _SETTLED_AFTER_STEPS and network.backbone.training:
            # By now its statistics fit the footage. Fixed, they save a quarter of each step.
            network.backbone.eval()
        halved = torch.autocast(run.device.type, torch.bfloat16, enabled=on_gpu or _has_bfloat16())
        with halved, nullcontext() if on_gpu else QuickDepthwise():
            loss = method.loss(network, batch)
        optimiser.zero_grad()
        loss.backward()
        if averaging:
            nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        optimiser.step()
        pace.advance(loss)

        if averaging and (standing.step % _AVERAGE_EVERY_STEPS == 0 or standing.done >= 1):
            blend(kept, network, min(1.0, _AVERAGE_EVERY_STEPS / (0.08 * standing.step)))
        if not averaging and pace.check_is_due(epoch_steps):
            if standing.record(_validation_error(network, method, run.device)):
                blend(kept, network, 1.0)
            if standing.restart_if_stalled(schedule):
                blend(network, kept, 1.0)
                optimiser.state.clear()
            _set_training(network, keep_statistics)
            pace.checked()
        if standing.done >= 1 or pace.save_is_due():
            run.checkpoint.save(both, optimiser, standing)
        if standing.done >= 1:
            break
    return kept.eval(), standing.step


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
    """Keeps `Standing.done` in step with the clock, and says when to validate and to save."""

    def __init__(self, run: Run, standing: Standing) -> None:
        self._run, self._standing = run, standing
        self._resumed_at = standing.done
        self._started = self._saved = self._shown = self._checked = time.monotonic()
        self._checked_at_done, self._check_began, self._check_s = standing.done, 0.0, 0.0

    def advance(self, loss: torch.Tensor) -> None:
        run, standing, now = self._run, self._standing, time.monotonic()
        standing.step += 1
        # A resumed run needs only the time that the unbroken one had left.
        by_time = self._resumed_at + (now - self._started) / max(run.deadline - self._started, 1e-3)
        standing.done = min(1.0, max(standing.step / run.steps, by_time))
        if now - self._shown > _SHOW_EVERY_S or standing.done >= 1:
            self._shown = now
            if not math.isfinite(value := loss.item()):
                raise FincountError(f"training diverged at step {standing.step}")
            run.progress(standing.done, f"Training: step {standing.step:,}, loss {value:.2f}")

    def check_is_due(self, epoch_steps: int) -> bool:
        """After each epoch, and more often when the time limit allows few epochs."""
        standing, now = self._standing, time.monotonic()
        self._check_began = now
        overdue = standing.done - self._checked_at_done > 1 / _CHECKS_IN_A_SHORT_RUN
        due = standing.step % epoch_steps == 0 or (overdue and math.isfinite(self._run.deadline))
        affordable = math.isinf(self._run.deadline) or now - self._checked > 6 * self._check_s
        return standing.done >= 1 or (due and affordable)

    def checked(self) -> None:
        self._checked, self._checked_at_done = time.monotonic(), self._standing.done
        self._check_s = self._checked - self._check_began

    def save_is_due(self) -> bool:
        if due := time.monotonic() - self._saved > _CHECKPOINT_EVERY_S:
            self._saved = time.monotonic()
        return due


def _batches(method: Method, run: Run, first_step: int) -> Iterator[Tensors]:
    on_gpu = run.device.type == "cuda"
    # A GPU outruns augmentation, so there each batch serves twice, the second time mirrored.
    uses = 2 if on_gpu and method.recipe.architecture.uses_context else 1
    loader = DataLoader(
        _Batches(method, run.seed),
        batch_size=None,
        sampler=range(first_step // uses, run.steps),
        # On a CPU the cores are better spent on the network itself.
        num_workers=min(usable_cores(), _MOST_LOADERS) if on_gpu else 0,
        worker_init_fn=_one_thread,
        pin_memory=on_gpu,
    )
    for loaded in _one_ahead(iter(loader)):
        batch = {name: value.to(run.device, non_blocking=True) for name, value in loaded.items()}
        yield _laid_out(batch)
        if uses == 2:
            yield _laid_out({name: t.flip(3) if t.ndim == 4 else t for name, t in batch.items()})


def _one_ahead(batches: Iterator[Tensors]) -> Iterator[Tensors]:
    """Augment the next batch during this one's passes, which do not keep every core busy."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = pool.submit(next, batches, None)
            yield batch


def _laid_out(batch: Tensors) -> Tensors:
    return {
        name: t.contiguous(memory_format=torch.channels_last) if t.dtype == torch.uint8 else t
        for name, t in batch.items()
    }


def _one_thread(worker: int) -> None:
    cv2.setNumThreads(0)


def _optimiser(network: Network, default_recipe: bool) -> torch.optim.Optimizer:
    """Plain Adam for the papers. Ours decays filters, and moves pretrained ones more slowly."""
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        share = 0.5 if default_recipe and name.startswith("backbone") else 1.0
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
def _validation_error(network: Network, method: Method, device: torch.device) -> float:
    network.eval()
    examples, pixels, errors = method.data.validation, method.data.pixels, []
    for start in range(0, len(examples), 32):
        chunk = examples[start : start + 32]
        stacks = torch.from_numpy(np.stack([stack_planes(pixels[e.image]) for e in chunk]))
        errors.append(method.validation_error(network.maps(stacks.to(device)), chunk))
    # With nothing to validate on, the latest weights always count as the best.
    return float(torch.cat(errors).nanmean()) if errors else -time.time()
