"""An image backbone in int8 on the CPU, through ONNX Runtime."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

from alsonet.common.threads import thread_count
from alsonet.store.features import Arithmetic
from alsonet.video.arithmetic import cpu_has_vnni
from alsonet.video.backbone import Wanted
from alsonet.video.files import Timeline
from alsonet.video.preparation import Preparation


class Int8Backbone:
    arithmetic: Arithmetic = "int8"

    def __init__(self, graph: Path | bytes, preparation: Preparation, count: int) -> None:
        self.preparation, self.count = preparation, count
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        if not cpu_has_vnni():
            # There the quickest kernel's sums can saturate. With VNNI this would only be slower.
            options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )

    def wanted(self, timeline: Timeline) -> Wanted:
        return Wanted(np.array(timeline.middles(self.count)))

    def prepare(self, picture: Image.Image) -> np.ndarray:
        return self.preparation.fit(picture)

    def embed(self, inputs: np.ndarray) -> np.ndarray:
        """A frame to a thread: none waits for another, and no result depends on its batch."""
        with ThreadPoolExecutor(thread_count()) as pool:
            return np.concatenate(list(pool.map(self._embed_frame, inputs)))

    def _embed_frame(self, frame: np.ndarray) -> np.ndarray:
        return np.asarray(self._session.run(None, {"frame": frame[None]})[0])
