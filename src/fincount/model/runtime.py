"""Running a model's graph with ONNX Runtime, on the CPU or on a GPU."""

import os
from importlib import import_module, metadata
from types import ModuleType

import numpy as np

from fincount.core.arrays import Floats, Pixels
from fincount.core.errors import FincountError

# device: (its provider, the package that holds it)
_PROVIDERS = {
    "cpu": ("CPUExecutionProvider", "onnxruntime"),
    "cuda": ("CUDAExecutionProvider", "onnxruntime-gpu[cuda,cudnn]"),
    "directml": ("DmlExecutionProvider", "onnxruntime-directml"),
    "coreml": ("CoreMLExecutionProvider", "onnxruntime"),
}
_GPU_BATCH = 16
# Formats 1 and 2 have one output, with a channel for each of these.
_UNNAMED = ("density", "centres", "variance", "sizes")


def resolve_device(name: str) -> str:
    """The device to run on. `auto` takes a GPU if ONNX Runtime's build for one is installed."""
    if name == "auto":
        # The package list answers at once, where importing ONNX Runtime would delay the workers.
        builds = {"cuda": "onnxruntime-gpu", "directml": "onnxruntime-directml"}
        return next(
            (d for d, build in builds.items() if any(metadata.distributions(name=build))), "cpu"
        )
    if name not in _PROVIDERS:
        raise FincountError(f"the device is auto, cpu, cuda, directml or coreml, not {name!r}")
    provider, package = _PROVIDERS[name]
    if name != "cpu" and provider not in onnx_runtime().get_available_providers():
        if name == "coreml":
            raise FincountError("the device coreml comes with onnxruntime on macOS only")
        raise FincountError(
            f"the device {name} needs another build of ONNX Runtime; "
            f'run: pip uninstall onnxruntime && pip install "{package}"'
        )
    return name


class OnnxBackend:
    """From (frames, 8, height, width) to the graph's maps by name."""

    def __init__(self, graph: bytes, threads: int, device: str = "cpu") -> None:
        runtime, provider = onnx_runtime(), _PROVIDERS[device][0]
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        # Idle threads would spin on the cores that decoding needs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Planning memory for each shape gains nothing on patches, and DirectML cannot do it.
        options.enable_mem_pattern = False
        if device == "cuda":
            runtime.preload_dlls()
        self._session = runtime.InferenceSession(graph, options, [provider])
        if provider not in self._session.get_providers():
            raise FincountError(f"ONNX Runtime cannot start the device {device}; use --device cpu")
        self.device = device
        self.names = [output.name for output in self._session.get_outputs()]
        # On a CPU, one frame at a time stays in the cache and is faster than a batch.
        takes_batches = device != "cpu" and self._session.get_inputs()[0].shape[0] != 1
        self.batch_size = _GPU_BATCH if takes_batches else 1

    def __call__(self, stacks: Pixels) -> dict[str, Floats]:
        runs = [
            self._session.run(None, {"stack": stacks[start : start + self.batch_size]})
            for start in range(0, len(stacks), self.batch_size)
        ]
        outputs = runs[0] if len(runs) == 1 else list(map(np.concatenate, zip(*runs, strict=True)))
        if self.names == ["maps"]:
            return dict(zip(_UNNAMED, np.split(outputs[0], len(_UNNAMED), axis=1), strict=True))
        return dict(zip(self.names, outputs, strict=True))


def onnx_runtime() -> ModuleType:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    return import_module("onnxruntime")
