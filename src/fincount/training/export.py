"""A trained network as the graph and the weights of a model file, and back."""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import safetensors.torch
import torch
from onnx import helper, numpy_helper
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

    def forward(self, stack: Tensor) -> Tensor:
        return self.network.maps(stack)


def export_graph(network: Network) -> bytes:
    """ONNX for pictures of any size. Large tensors are stored as float16 and run as float32."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but takes two seconds where its successor takes many.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Maps(network).cpu().eval(),
            (torch.zeros(1, CHANNELS, 168, 200, dtype=torch.uint8),),
            buffer,  # type: ignore[arg-type]
            input_names=["stack"],
            output_names=["maps"],
            dynamic_axes={"stack": {2: "height", 3: "width"}, "maps": {2: "rows", 3: "columns"}},
            opset_version=18,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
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
    network = build_network(read_card(path).architecture, pretrained=False)
    try:
        network.load_state_dict(safetensors.torch.load(read_part(path, WEIGHTS)))
    except (RuntimeError, safetensors.SafetensorError) as error:
        raise InputError(path, "its weights do not fit its network") from error
    return network.eval()
