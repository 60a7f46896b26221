"""What fincount is timed against. The networks have random weights, which costs the same.

`video` needs ultralytics, which is AGPL: give it an environment of its own.
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CORES = len(os.sched_getaffinity(0))
NETWORKS = {"sonar": ("resnet50", 576, 320), "stills": ("legacy_xception", 512, 512)}


def video(folder: Path) -> None:
    """As SharkTrack does: OpenCV decodes every frame, and YOLOv8n sees three a second."""
    os.environ["YOLO_OFFLINE"] = "1"
    import cv2
    import torch
    from ultralytics import YOLO
    from ultralytics.nn.tasks import DetectionModel

    model = YOLO("yolov8n.yaml")
    model.model = DetectionModel("yolov8n.yaml", nc=1, verbose=False)
    for path in sorted(folder.iterdir()):
        capture, number = cv2.VideoCapture(str(path)), 0
        stride = round(capture.get(cv2.CAP_PROP_FPS) / 3)
        while capture.grab():
            if number % stride == 0:
                model.predict(capture.retrieve()[1], imgsz=640, device="cpu", verbose=False)
                torch.set_num_threads(CORES)  # Ultralytics would leave one core idle.
            number += 1


def floor(folder: Path) -> None:
    """Only decode the keyframes, on all cores."""
    import av

    def decode(share: int) -> None:
        with av.open(str(next(folder.iterdir()))) as container:
            container.streams.video[0].codec_context.thread_count = 1
            keyframes = (packet for packet in container.demux(video=0) if packet.is_keyframe)
            for number, packet in enumerate(keyframes):
                if number % CORES == share:
                    packet.decode()

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(decode, range(CORES)))


def export(name: str, graph: Path) -> None:
    import timm
    import torch

    family, height, width = NETWORKS[name]
    network = timm.create_model(family, num_classes=1).eval()
    torch.onnx.export(
        network, (torch.zeros(1, 3, height, width),), graph, input_names=["x"], dynamo=False
    )


def network(name: str, graph: Path) -> None:
    """Print the seconds that a paper's network alone takes for a frame, with every core busy."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import numpy as np
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options)
    frames = (
        [{"x": np.random.default_rng(0).random((1, 3, *NETWORKS[name][1:]), np.float32)}]
        * 8
        * CORES
    )
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(lambda frame: session.run(None, frame), frames[:CORES]))
        began = time.perf_counter()
        list(pool.map(lambda frame: session.run(None, frame), frames))
    print((time.perf_counter() - began) / len(frames))


if __name__ == "__main__":
    command, *names, place = sys.argv[1:]
    {"video": video, "floor": floor, "export": export, "network": network}[command](
        *names, Path(place)
    )
