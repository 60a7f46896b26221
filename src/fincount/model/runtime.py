"""Running a model's graph on the CPU."""

import os

import numpy as np

from fincount.core.arrays import Floats, Pixels


class OnnxBackend:
    def __init__(self, graph: bytes, threads: int) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        # Idle threads would spin on the cores that decoding needs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __call__(self, stacks: Pixels) -> Floats:
        # One frame at a time stays in the cache, and is faster than a batch.
        return np.concatenate([self._session.run(None, {"stack": s[None]})[0] for s in stacks])
