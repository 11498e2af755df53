"""Search with FAISS. This file also runs as a program, and so imports neither owcd nor torch."""

import math
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

# FAISS and PyTorch each bring an OpenMP runtime. On macOS, two in one process end in a crash.
NEEDS_OWN_PROCESS = sys.platform == "darwin"


def search(points: np.ndarray, count: int, probed: int) -> np.ndarray:
    """Return each row's nearest rows, itself among them: ``[N,D] -> [N,count]``."""
    if not NEEDS_OWN_PROCESS:
        return _search(points, count, probed)
    with tempfile.TemporaryDirectory() as folder:
        np.save(file := Path(folder, "rows.npy"), points)
        subprocess.run([sys.executable, "-P", __file__, file, str(count), str(probed)], check=True)
        return np.load(file)


def _search(points: np.ndarray, count: int, probed: int) -> np.ndarray:
    import faiss

    cells = round(3 * math.sqrt(len(points)))
    centres = faiss.IndexFlatIP(points.shape[1])
    index = faiss.IndexIVFFlat(centres, points.shape[1], cells, faiss.METRIC_INNER_PRODUCT)
    index.cp.min_points_per_centroid = 1  # silences its advice on stderr
    index.cp.max_points_per_centroid = 40
    index.nprobe = probed
    index.train(points)
    index.add(points)
    return index.search(points, count)[1]


if __name__ == "__main__":
    np.save(sys.argv[1], _search(np.load(sys.argv[1]), *map(int, sys.argv[2:])))
