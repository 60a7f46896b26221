"""Running a model's weights on an NVIDIA GPU."""

from pathlib import Path

import torch

from fincount.core.arrays import Floats, Pixels
from fincount.core.errors import FincountError
from fincount.core.system import check_device
from fincount.model.file import read_card
from fincount.model.model import Model
from fincount.training.export import load_network
from fincount.training.networks import Network

BATCH_SIZE = 32


def choose_device(name: str) -> torch.device:
    check_device(name)
    if name == "cuda" and not torch.cuda.is_available():
        raise FincountError("torch finds no CUDA device")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


class TorchBackend:
    def __init__(self, network: Network, device: torch.device) -> None:
        self._network, self._device = network.to(device).eval(), device

    def __call__(self, stacks: Pixels) -> Floats:
        half = torch.autocast("cuda", torch.float16, enabled=self._device.type == "cuda")
        with torch.inference_mode(), half:
            batch = torch.from_numpy(stacks).to(self._device)
            maps = self._network.maps(batch.contiguous(memory_format=torch.channels_last))
            return maps.float().cpu().numpy()


def load_on_gpu(path: Path) -> Model:
    backend = TorchBackend(load_network(path), choose_device("cuda"))
    return Model(read_card(path), backend, BATCH_SIZE)
