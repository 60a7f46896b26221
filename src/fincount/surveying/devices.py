"""Which model a survey uses, and on which device."""

import hashlib
from os import PathLike

from fincount.model.file import locate, read_card
from fincount.surveying.jobs import ModelChoice


def choose_model(model: str | PathLike[str], device: str) -> ModelChoice:
    path = locate(model).absolute()
    card = read_card(path)
    with path.open("rb") as file:
        return ModelChoice(path, hashlib.file_digest(file, "sha256").hexdigest(), card, device)
