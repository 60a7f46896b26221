"""A trained network as the graph and the weights of a model file, and back."""

import logging
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnx
import onnx_ir
import safetensors.torch
import torch
from onnx import helper, numpy_helper
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from onnxscript.optimizer import optimize
from torch import Tensor, nn

from fincount.core.arrays import Floats
from fincount.core.errors import InputError
from fincount.model.card import Architecture
from fincount.model.file import WEIGHTS, read_card, read_part
from fincount.model.inputs import CHANNELS
from fincount.training.catalogue import build_network
from fincount.training.networks import Network

_HALF_MIN, _HALF_MAX = 1e-6, 60_000
_WORTH_HALVING = 512


class _Maps(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, stack: Tensor) -> dict[str, Tensor]:
        return self.network.maps(stack)


def export_graph(network: Network, architecture: Architecture) -> bytes:
    """ONNX for pictures of any size. Large tensors are stored as float16 and run as float32."""
    graph = onnx_ir.from_proto(onnx.load_from_string(_traced(architecture)))
    for name, tensor in _Maps(network).state_dict().items():
        if name in graph.graph.initializers:
            values = tensor.cpu().contiguous().numpy()
            graph.graph.initializers[name].const_value = onnx_ir.tensor(values, name=name)
    return _compact(graph)


def export_traced(network: Network) -> bytes:
    """As `export_graph`, for a network that is exported only once."""
    return _compact(onnx_ir.from_proto(onnx.load_from_string(_trace(network))))


def _compact(graph: onnx_ir.Model) -> bytes:
    optimize(graph)
    # Its notes on each node name the files and folders of this machine.
    ClearMetadataAndDocStringPass()(graph)
    model = onnx_ir.to_proto(graph)
    del model.graph.value_info[:]
    for value in (*model.graph.input, *model.graph.output):
        del value.metadata_props[:]
    for stored in model.graph.initializer:
        values, name = numpy_helper.to_array(stored), stored.name
        large = values.dtype == np.float32 and values.size >= _WORTH_HALVING
        if large and _fits_float16(values):
            stored.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}/half"))
            widen = helper.make_node("Cast", [stored.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    return bytes(model.SerializeToString())


def _fits_float16(values: Floats) -> bool:
    """Whether no value would overflow, and next to none would underflow. A layer's weights can be
    tiny and still matter, if what it is given is huge."""
    sizes = np.abs(values[values != 0])
    return bool((sizes < _HALF_MAX).all() and (sizes < _HALF_MIN).sum() <= 0.02 * len(sizes))


@lru_cache(maxsize=4)
def _traced(architecture: Architecture) -> bytes:
    """The graph with arbitrary weights. Tracing is slow, and a study trains one network often."""
    return _trace(build_network(architecture, pretrained=False))


def _trace(network: Network) -> bytes:
    # The exporter reports each operator of every library that is not installed.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    maps = _Maps(network).eval()
    example = torch.zeros(2, CHANNELS, 168, 200, dtype=torch.uint8)
    program = torch.onnx.export(
        maps,
        (example,),
        input_names=["stack"],
        output_names=list(maps(example)),
        dynamic_shapes=[dict.fromkeys((0, 2, 3), torch.export.Dim.AUTO)],
        optimize=False,
        verbose=False,
    )
    assert program is not None
    return bytes(program.model_proto.SerializeToString())


def export_weights(network: Network) -> bytes:
    def stored(name: str, tensor: Tensor) -> Tensor:
        # Variances span more than float16 can hold.
        halve = tensor.is_floating_point() and not name.endswith("running_var")
        return (tensor.half() if halve and _fits_float16(tensor.numpy()) else tensor).contiguous()

    state = network.cpu().state_dict()
    return safetensors.torch.save({name: stored(name, tensor) for name, tensor in state.items()})


def load_network(path: Path) -> Network:
    card = read_card(path)
    network = build_network(card.architecture, pretrained=False)
    try:
        weights = safetensors.torch.load(read_part(path, WEIGHTS))
        if card.format_version < 3 and card.architecture.head == "pyramid":
            # These had one size for both width and height, and no features.
            for name in ("head.1.weight", "head.1.bias"):
                weights[name] = weights[name][[0, 1, 2, 3, 3]]
            weights |= dict(network.named_buffers(recurse=False))
        network.load_state_dict(weights)
    except (RuntimeError, LookupError, safetensors.SafetensorError) as error:
        raise InputError(path, "its weights do not fit its network") from error
    return network.eval()
