"""A trained network as the graph and the weights of a model file, and back."""

import logging
from pathlib import Path

import numpy as np
import onnx
import safetensors.torch
import torch
from onnx import helper, numpy_helper
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from fincount.core.errors import InputError
from fincount.model.file import WEIGHTS, read_card, read_part
from fincount.model.inputs import CHANNELS
from fincount.training.networks import Network, build_network

_HALF_MAX = 60_000
_WORTH_HALVING = 512


class _Maps(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, stack: Tensor) -> dict[str, Tensor]:
        return self.network.maps(stack)


def export_graph(network: Network) -> bytes:
    """ONNX for pictures of any size. Large tensors are stored as float16 and run as float32."""
    # The exporter reports each operator of every library that is not installed.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    maps = _Maps(network).cpu().eval()
    example = torch.zeros(2, CHANNELS, 168, 200, dtype=torch.uint8)
    program = torch.onnx.export(
        maps,
        (example,),
        input_names=["stack"],
        output_names=list(maps(example)),
        dynamic_shapes=[dict.fromkeys((0, 2, 3), torch.export.Dim.AUTO)],
        verbose=False,
    )
    assert program is not None
    # Its notes on each node name the files and folders of this machine.
    ClearMetadataAndDocStringPass()(program.model)
    model = program.model_proto
    del model.graph.value_info[:]
    for value in (*model.graph.input, *model.graph.output):
        del value.metadata_props[:]
    for tensor in model.graph.initializer:
        values, name = numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.size >= _WORTH_HALVING:
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}/half"))
            widen = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    return bytes(model.SerializeToString())


def export_weights(network: Network) -> bytes:
    def stored(name: str, tensor: Tensor) -> Tensor:
        # Variances span more than float16 can hold.
        halve = tensor.is_floating_point() and not name.endswith("running_var")
        return (tensor.half() if halve and tensor.abs().max() < _HALF_MAX else tensor).contiguous()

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
