"""What fincount is timed against. The networks have random weights, which costs the same.

`video` and `detector` need ultralytics, which is AGPL: give them an environment of its own.
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CORES = len(os.sched_getaffinity(0))
NETWORKS = {"sonar": ("resnet50", 576, 320), "stills": ("legacy_xception", 512, 512)}
DETECTORS = {"baited": ("yolov8n.yaml", 1280), "passage": ("yolov5m.yaml", 896)}


def yolo(design: str):
    """A call that predicts one class in a picture, as its users would, on every core."""
    os.environ["YOLO_OFFLINE"] = "1"
    import torch
    from ultralytics import YOLO
    from ultralytics.nn.tasks import DetectionModel

    model = YOLO(design)
    model.model = DetectionModel(design, nc=1, verbose=False)
    if "v5" in design:
        # Ultralytics now gives YOLOv5 the head of YOLOv8. The first one had a single layer.
        head = model.model.model[-1]
        for branch in (head.cv2, head.cv3):
            for level, layers in enumerate(branch):
                branch[level] = torch.nn.Conv2d(layers[0].conv.in_channels, len(layers[-1].bias), 1)
                torch.nn.init.constant_(branch[level].bias, -10)

    def predict(picture, size: int) -> None:
        model.predict(picture, imgsz=size, device="cpu", verbose=False)
        torch.set_num_threads(CORES)  # Ultralytics would leave one core idle.

    return predict


def detector(name: str, folder: Path) -> None:
    """Print the seconds that a detector takes to read and judge a picture, once it has started."""
    import cv2

    design, size = DETECTORS[name]
    predict, paths = yolo(design), sorted(p for p in folder.iterdir() if p.suffix != ".csv")
    for path in paths[:2]:
        predict(cv2.imread(path), size)
    paths, began = paths[:: max(1, len(paths) // 20)], time.perf_counter()
    for path in paths:
        predict(cv2.imread(path), size)
    print((time.perf_counter() - began) / len(paths))


def video(folder: Path) -> None:
    """As SharkTrack does: OpenCV decodes every frame, and YOLOv8n sees three a second."""
    import cv2

    predict = yolo("yolov8n.yaml")
    for path in sorted(folder.iterdir()):
        capture, number = cv2.VideoCapture(str(path)), 0
        stride = round(capture.get(cv2.CAP_PROP_FPS) / 3)
        while capture.grab():
            if number % stride == 0:
                predict(capture.retrieve()[1], 640)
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
    commands = {each.__name__: each for each in (video, floor, detector, export, network)}
    commands[command](*names, Path(place))
