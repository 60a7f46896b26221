"""The paper's augmentation."""

import cv2
import numpy as np

from fincount.core.arrays import Pixels
from fincount.media.source import as_grey, as_rgb, resize
from fincount.papers.xfish.network import xfish_border
from fincount.training.augment.scene import Rng, turning


def clahe(image: Pixels) -> Pixels:
    lab = cv2.cvtColor(as_rgb(image), cv2.COLOR_RGB2LAB)
    lab[..., 0] = cv2.createCLAHE(clipLimit=2, tileGridSize=(16, 8)).apply(lab[..., 0].copy())
    return cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)


def augmented(image: Pixels, size_wh: tuple[int, int], rng: Rng) -> Pixels:
    """Section II-B: grey, bordered, turned, flipped, shrunk, warped and noisy. Never enlarged."""
    fitted = np.minimum(image.shape[1::-1], size_wh)
    grey = resize(as_grey(image), (int(fitted[0]), int(fitted[1])))
    width, height = (side + 2 * xfish_border(side) for side in size_wh)
    linear = np.diag(rng.uniform(0.9, 1, 2)) @ turning(rng, 1, 1, 20)
    affine = np.eye(3)
    affine[:2] = np.column_stack([linear, np.array([width, height]) / 2 - linear @ fitted / 2])
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    nudged = corners + rng.uniform(-0.05, 0.05, (4, 2)) * (width, height)
    perspective = cv2.getPerspectiveTransform(corners, nudged.astype(np.float32))
    grey = cv2.warpPerspective(grey, perspective @ affine, (width, height))
    noise = rng.standard_normal(grey.shape, np.float32) * rng.uniform(0, 8)
    return np.asarray((grey + noise).clip(0, 255), np.uint8)
