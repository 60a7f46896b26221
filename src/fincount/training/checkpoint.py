"""A run's whole state on disk, so that the same command carries on from it."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import safetensors
import safetensors.torch
from torch import nn
from torch.optim import Optimizer

from fincount.core.system import replacing
from fincount.training.schedules import TrainingState


@dataclass(frozen=True)
class Checkpoint:
    """`fingerprint` stands for the data and settings: another run's checkpoint is not resumed."""

    path: Path
    fingerprint: str

    def save(self, networks: nn.Module, optimiser: Optimizer, state: TrainingState) -> None:
        tensors = {f"networks/{name}": value for name, value in networks.state_dict().items()}
        for index, moments in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{index}/{name}": value for name, value in moments.items()}
        notes = {
            "fingerprint": self.fingerprint,
            "state": msgspec.json.encode(state).decode(),
        }
        with replacing(self.path) as draft:
            contiguous = {name: value.contiguous() for name, value in tensors.items()}
            safetensors.torch.save_file(contiguous, draft, notes)
        self.path.with_name("log.csv").write_text(state.log_csv(), encoding="utf-8")

    def restore(self, networks: nn.Module, optimiser: Optimizer) -> TrainingState:
        try:
            with safetensors.safe_open(self.path, "pt") as file:
                notes = file.metadata() or {}
                tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        except FileNotFoundError, safetensors.SafetensorError:
            return TrainingState()
        if notes.get("fingerprint") != self.fingerprint:
            logging.getLogger("fincount").warning(
                "%s: the footage, labels, starting model or settings have changed since this "
                "checkpoint, so training starts afresh",
                self.path,
            )
            return TrainingState()
        weights: dict[str, Any] = {}
        states: dict[int, dict[str, Any]] = {}
        parameters = [p for group in optimiser.param_groups for p in group["params"]]
        for key, tensor in tensors.items():
            match key.split("/"):
                case ["networks", name]:
                    weights[name] = tensor
                case ["optimiser", index, name]:
                    # Fused optimisers need each moment laid out in memory like its parameter.
                    like = parameters[int(index)].detach()
                    moment = like.clone().copy_(tensor) if name != "step" else tensor
                    states.setdefault(int(index), {})[name] = moment
        networks.load_state_dict(weights)
        optimiser.load_state_dict(optimiser.state_dict() | {"state": states})
        return msgspec.json.decode(notes["state"], type=TrainingState)
