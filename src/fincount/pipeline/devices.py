"""Which model a survey uses, and on which device."""

import hashlib
import shutil
from importlib.util import find_spec
from os import PathLike

from fincount.core.errors import FincountError
from fincount.model.file import locate, read_card
from fincount.pipeline.jobs import ModelChoice


def choose_model(model: str | PathLike[str], device: str) -> ModelChoice:
    path = locate(model).absolute()
    card = read_card(path)
    with path.open("rb") as file:
        return ModelChoice(path, hashlib.file_digest(file, "sha256").hexdigest(), card, device)


def resolve_device(name: str) -> str:
    # Importing torch takes seconds, so `auto` first looks for an NVIDIA driver.
    if name == "cpu" or (
        name == "auto" and not (shutil.which("nvidia-smi") and find_spec("torch"))
    ):
        return "cpu"
    if name not in ("auto", "cuda"):
        raise FincountError(f"the device is auto, cpu or cuda, not {name!r}")
    from fincount.training.cuda import choose_device

    return str(choose_device(name).type)
