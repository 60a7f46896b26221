"""A model file whose graph counts white squares, so that a survey's right answer is known.

It sees by the red channel, so it also takes a red square for a fish. Its features are the colour.
"""

from dataclasses import replace

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from fincount.analysis.calibration import Calibration
from fincount.core.geometry import Sizing
from fincount.model.card import Architecture, Card, Provenance
from fincount.model.file import write_model


def write_square_model(path, counts=True, calibration=None, doubt=0.01, score=0.9, **of_card):
    constants = {
        "red": np.eye(1, 8, dtype=np.float32).reshape(1, 8, 1, 1),
        "bright": np.float32(180),
        # A square covers four cells.
        "to_density": np.float32(0.25),
        "to_centres": np.float32(score),
        "to_variance": np.float32(doubt**2),
        "to_sizes": np.full((1, 2, 1, 1), 2, np.float32),
        "colour": np.eye(2, 8, 1, np.float32).repeat(8, axis=0).reshape(16, 8, 1, 1) / 2,
        "grey": np.full(16, -70, np.float32),
    }
    channels = {"density": 1, "centres": 1, "variance": 1, "sizes": 2, "features": 16}
    cells = {"kernel_shape": [8, 8], "strides": [8, 8], "ceil_mode": 1}
    nodes = [
        helper.make_node("Cast", ["stack"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Conv", ["floats", "red"], ["level"]),
        helper.make_node("Greater", ["level", "bright"], ["is_white"]),
        helper.make_node("Cast", ["is_white"], ["white"], to=TensorProto.FLOAT),
        helper.make_node("AveragePool", ["white"], ["cover"], **cells),
        *(helper.make_node("Mul", ["cover", f"to_{name}"], [name]) for name in list(channels)[:4]),
        helper.make_node("AveragePool", ["floats"], ["coarse"], **cells),
        helper.make_node("Conv", ["coarse", "colour", "grey"], ["features"]),
    ]
    graph = helper.make_graph(
        nodes,
        "squares",
        [helper.make_tensor_value_info("stack", TensorProto.UINT8, [1, 8, "height", "width"])],
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, n, "rows", "columns"])
            for name, n in channels.items()
        ],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)])
    card = Card(
        path.stem,
        Architecture("pyramid", "none", stride=8),
        Sizing(),
        calibration or Calibration(counts, band_reach=(1.0,), largest_count=1000),
        Provenance("camera", seed=0, steps=0, data=("no data",), held_out="nothing"),
        program_version="0",
    )
    write_model(path, replace(card, **of_card), model.SerializeToString(), b"", set())
    return path
