"""Time CategoryDiscovery, count search included, on made-up features of growing size.

The classes overlap and have inner structure, as real ones do, so that no step is skipped.
"""

import argparse
import json
import time

import numpy as np
from sklearn.metrics import adjusted_rand_score

from owcd import CategoryDiscovery
from owcd.fileio.usage import peak_resident_bytes

WIDTH, LATENT, CLASSES, KNOWN, MODES = 384, 48, 100, 50, 4


def make_features(num_rows: int, width: int = WIDTH) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return features ``[N, width]``, true classes ``[N]`` and given labels ``[N]``."""
    random = np.random.default_rng(0)
    modes = random.normal(size=(CLASSES, 1, LATENT)) + random.normal(
        scale=0.6, size=(CLASSES, MODES, LATENT)
    )
    mixing = random.normal(scale=LATENT**-0.5, size=(LATENT, width)).astype(np.float32)
    truth = random.integers(CLASSES, size=num_rows)
    latent = modes[truth, random.integers(MODES, size=num_rows)]
    latent += random.normal(scale=1.4, size=latent.shape)
    features = latent.astype(np.float32) @ mixing
    features += random.standard_normal(features.shape, dtype=np.float32)
    return features, truth, np.where((truth < KNOWN) & (random.random(num_rows) < 0.3), truth, -1)


def answer_and_refit(
    model: CategoryDiscovery, features: np.ndarray, truth: np.ndarray, given: np.ndarray
) -> dict[str, float]:
    """Time ten questions, and the warm fit with their answers."""
    start = time.perf_counter()
    asked = model.suggest(10)
    suggested = time.perf_counter()
    given = given.copy()
    given[asked] = truth[asked]
    model.fit(features, given)
    return dict(
        suggest_seconds=round(suggested - start, 3),
        warm_seconds=round(time.perf_counter() - suggested, 1),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--columns", type=int, default=WIDTH)
    parser.add_argument("--method", default="auto")
    arguments = parser.parse_args()
    # Smallest first, since the peak of memory is that of the whole process so far.
    for num_rows in sorted(arguments.rows):
        features, truth, given = make_features(num_rows, arguments.columns)
        wall, processor = time.perf_counter(), time.process_time()
        model = CategoryDiscovery(arguments.method, warm_start=True).fit(features, given)
        result = dict(
            rows=num_rows,
            seconds=round(time.perf_counter() - wall, 1),
            cpu_seconds=round(time.process_time() - processor, 1),
            peak_gigabytes=round(peak_resident_bytes() / 1e9, 2),
            classes=model.n_classes_,
            adjusted_rand=round(adjusted_rand_score(truth, model.labels_), 3),
        )
        print(json.dumps(result | answer_and_refit(model, features, truth, given)), flush=True)


if __name__ == "__main__":
    main()
