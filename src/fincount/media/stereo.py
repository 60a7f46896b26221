"""The two cameras of a stereo rig see the same fish, so only the left one is counted."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from fincount.core.names import fold

GOPRO = re.compile(r"(?:GOPR|(G[PHXS])(\d\d))(\d{4})(?!\d)", re.IGNORECASE)
_LETTER = r"[^\W\d_]"
_WORD = rf"(?<!{_LETTER})(?:cam(?:era)?[ _-]?)?(l|r|left|right)(?:[ _-]?cam(?:era)?)?"
_SIDE = re.compile(rf"{_WORD}(?!{_LETTER})|(?<!{_LETTER})cam(?:era)?[ _-]?([12ab])(?![^\W_])")
_LONE_SIDE = re.compile(rf"{_WORD}(?![^\W_])")
_LEFT = ("l", "left", "1", "a")


def _plain(name: str) -> str:
    """Without a GoPro's own numbers, which differ between two cameras."""
    return GOPRO.sub(" # ", fold(name.removesuffix(PurePosixPath(name).suffix)))


def is_right(name: str, code: str = "") -> bool:
    """Whether a path has a second camera's mark, such as `R`, `_R373`, `Right/` or `cam2`.

    `code` is the deployment's own name, which may look like a mark, as `R12` does.
    """
    plain = re.sub(rf"(?<![^\W_]){re.escape(fold(code) or '#')}(?![^\W_])", " ", _plain(name))
    marks = [side or camera for side, camera in _SIDE.findall(plain)]
    return bool(marks) and marks[-1] not in _LEFT


def stereo_pairs(names: list[str]) -> list[tuple[str, str]]:
    """Left and right among recordings that no row groups, whose paths differ by the mark alone.

    Left and right may also be a river's two banks, so those words make a pair only of GoPro files.
    """
    sides: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for name in names:
        plain = _plain(name)
        if marks := [m for m in _LONE_SIDE.finditer(plain) if len(m[1]) == 1 or " # " in plain]:
            rest = f"{plain[: marks[-1].start()]}|{plain[marks[-1].end() :]}"
            sides[rest][marks[-1][1] not in _LEFT].append(name)
    return [
        pair
        for lefts, rights in sides.values()
        if len(lefts) == len(rights)
        for pair in zip(lefts, rights, strict=True)
    ]
