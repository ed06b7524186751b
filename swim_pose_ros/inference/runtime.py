"""LiteRT, which runs every network on the CPU."""

from __future__ import annotations

import threading
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swim_pose_ros.model.errors import InputError

try:
    from ai_edge_litert.interpreter import Interpreter
except ModuleNotFoundError as error:
    raise InputError(
        f"The networks cannot run here: {error}. LiteRT has no build for Intel Macs; there, "
        "mark templates or keyframes and set pose.method to graph or mean_cycle."
    ) from None

WEIGHTS_DIRECTORY = Path(__file__).parent / "weights"


class Model:
    """Threads may share one: concurrent calls get an interpreter each, on one core."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._lock = threading.Lock()
        self._idle: dict[tuple[int, ...], list[tuple[Any, list[int]]]] = {}
        """By input shape, interpreters with the indices of their input and outputs."""

    def run(self, image: NDArray[Any]) -> list[NDArray[np.float32]]:
        """Return each output for one (height, width, channels) input, without the batch axis."""
        with self._lock:
            idle = self._idle.setdefault(image.shape, [])
            reused = idle.pop() if idle else None
        interpreter, (source, *outputs) = entry = reused or self._create_interpreter(image.shape)
        interpreter.tensor(source)()[0] = image
        interpreter.invoke()
        results = [interpreter.get_tensor(output)[0] for output in outputs]
        idle.append(entry)
        return results

    def _create_interpreter(self, shape: tuple[int, ...]) -> tuple[Any, list[int]]:
        interpreter = Interpreter(model_content=self._content, num_threads=1)
        ends = interpreter.get_input_details() + interpreter.get_output_details()
        interpreter.resize_tensor_input(ends[0]["index"], (1, *shape))
        interpreter.allocate_tensors()
        return interpreter, [end["index"] for end in ends]


@cache
def read_packaged_weights(name: str) -> bytes:
    return (WEIGHTS_DIRECTORY / f"{name}.tflite").read_bytes()
