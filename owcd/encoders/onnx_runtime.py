"""Run an exported network as an `Encoder`. This module imports no torch."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime

from owcd.encoders.interface import require_finite
from owcd.encoders.processor import thread_count

INPUT = "pixels"

# The builds that log to Windows's own event tracing ignore the switch that `owcd.privacy` sets.
onnxruntime.disable_telemetry_events()


def open_session(model: str | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class OnnxEncoder:
    """uint8 images [B,H,W,3] -> float32 features [B,D].

    Each thread takes one image at a time. No thread then waits for another, and in int8, which
    scales by the largest activation, no image's features depend on the rest of its batch.
    """

    leaves_cores_free = True

    def __init__(self, model: str | bytes) -> None:
        self._session, self._threads = open_session(model), thread_count()
        _, height, width, _ = self._session.get_inputs()[0].shape
        self.size: tuple[int, int] = height, width
        self.batch_size = 8 * self._threads

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        with ThreadPoolExecutor(self._threads) as pool:
            return require_finite(np.concatenate(list(pool.map(self._embed, pixels))))

    def _embed(self, image: np.ndarray) -> np.ndarray:
        return self._session.run(None, {INPUT: image[None]})[0]
