"""Training batches, made ahead of need. Step n always gets the same one, whoever makes it."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import torch
from loky import ProcessPoolExecutor
from safetensors.numpy import load_file, save_file

from fincount.core.system import keep_freed_memory, usable_cores
from fincount.training.methods.base import Arrays, Method, Tensors

_MOST_LOADERS = 8
_in_this_process: dict[str, Method] = {}


def batches(method: Method, seed: int, first_step: int, device: torch.device) -> Iterator[Tensors]:
    on_gpu = device.type == "cuda"
    # A GPU outruns augmentation, so there each batch serves twice, the second time mirrored.
    uses = 2 if on_gpu and method.recipe.architecture.uses_context else 1
    # On a CPU the cores are better spent on the network itself.
    processes = min(usable_cores(), _MOST_LOADERS) if on_gpu else 0
    for arrays in made_ahead(method, seed, first_step // uses, processes):
        batch = {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
        yield _laid_out(batch)
        if uses == 2:
            yield _laid_out({name: t.flip(3) if t.ndim == 4 else t for name, t in batch.items()})


def made_ahead(method: Method, seed: int, first: int, processes: int) -> Iterator[Arrays]:
    """Batches from number `first` on, made by other processes or, with none, by a thread."""
    pool: Executor = ThreadPoolExecutor(1)
    make: Callable[[int], Arrays | Path] = partial(_make, method, seed)
    if processes:
        # Unlike torch's loaders, loky's processes do not run the caller's script again.
        pool = ProcessPoolExecutor(processes, initializer=_adopt, initargs=(method,))
        make = partial(_make_as_file, seed)
    with pool:
        numbers = count(first)
        coming = deque(pool.submit(make, next(numbers)) for _ in range(2 * processes or 1))
        while True:
            made = coming.popleft().result()
            coming.append(pool.submit(make, next(numbers)))
            yield _collected(made) if isinstance(made, Path) else made


def _adopt(method: Method) -> None:
    cv2.setNumThreads(0)
    keep_freed_memory(megabytes=500)
    _in_this_process["method"] = method


def _make(method: Method, seed: int, number: int) -> Arrays:
    return method.batch(np.random.default_rng([seed, number]))


def _make_as_file(seed: int, number: int) -> Path:
    """A pipe would keep the training process busy for longer than a step takes."""
    method = _in_this_process["method"]
    path = method.data.pixels.path.with_name(f"batch{number}")
    arrays = _make(method, seed, number)
    save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, path)
    return path


def _collected(path: Path) -> Arrays:
    arrays = load_file(path)
    path.unlink()
    return arrays


def _laid_out(batch: Tensors) -> Tensors:
    return {
        name: t.contiguous(memory_format=torch.channels_last) if t.dtype == torch.uint8 else t
        for name, t in batch.items()
    }
