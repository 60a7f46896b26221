"""Training batches, made ahead of need. Step n always gets the same one, whoever makes it."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from itertools import count

import cv2
import numpy as np
import torch
from loky import ProcessPoolExecutor

from fincount.core.system import usable_cores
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
    make = partial(_make, method, seed)
    if processes:
        # Unlike torch's loaders, loky's processes do not run the caller's script again.
        pool = ProcessPoolExecutor(processes, initializer=_adopt, initargs=(method,))
        make = partial(_make, None, seed)
    with pool:
        numbers = count(first)
        coming = deque(pool.submit(make, next(numbers)) for _ in range(2 * processes or 1))
        while True:
            arrays = coming.popleft().result()
            coming.append(pool.submit(make, next(numbers)))
            yield arrays


def _adopt(method: Method) -> None:
    cv2.setNumThreads(0)
    _in_this_process["method"] = method


def _make(method: Method | None, seed: int, number: int) -> Arrays:
    return (method or _in_this_process["method"]).batch(np.random.default_rng([seed, number]))


def _laid_out(batch: Tensors) -> Tensors:
    return {
        name: t.contiguous(memory_format=torch.channels_last) if t.dtype == torch.uint8 else t
        for name, t in batch.items()
    }
