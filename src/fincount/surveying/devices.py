"""Which model a survey uses, and on which device."""

from os import PathLike

from fincount.model.file import digest_of, locate, read_card
from fincount.surveying.jobs import ModelChoice


def choose_model(model: str | PathLike[str], device: str) -> ModelChoice:
    path = locate(model).absolute()
    card = read_card(path)
    return ModelChoice(path, digest_of(path), card, device)
