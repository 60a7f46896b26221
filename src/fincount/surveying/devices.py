"""Which model a survey uses, and on which device."""

import hashlib
import shutil
from importlib.util import find_spec
from os import PathLike

from fincount.core.system import check_device
from fincount.model.file import locate, read_card
from fincount.surveying.jobs import ModelChoice


def choose_model(model: str | PathLike[str], device: str) -> ModelChoice:
    path = locate(model).absolute()
    card = read_card(path)
    with path.open("rb") as file:
        return ModelChoice(path, hashlib.file_digest(file, "sha256").hexdigest(), card, device)


def resolve_device(name: str) -> str:
    check_device(name)
    # Importing torch takes seconds, so `auto` first looks for an NVIDIA driver.
    may_have_gpu = shutil.which("nvidia-smi") and find_spec("torch")
    if name == "cpu" or (name == "auto" and not may_have_gpu):
        return "cpu"
    from fincount.training.cuda import choose_device

    return str(choose_device(name).type)
