"""Time `owcd review` on a large made-up collection, in headless Chromium.

The photos are small files of noise. Their features, those of benchmark_estimator.py with one large
class, go straight into an embedding cache of their own. It needs selenium and chromedriver.
"""

import argparse
import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from PIL import Image
from selenium import webdriver
from selenium.webdriver.support.ui import WebDriverWait

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from benchmark_estimator import make_features

from owcd.encoders import embed_files
from owcd.encoders.cache import open_cache
from owcd.encoders.names import DEFAULT_ENCODER
from owcd.fileio.tables import write_csv
from owcd.photos.images import content_hash

LARGE_CLASS = 0.15  # its share of the photos
LOOK_SECONDS = 0.5  # at each question, which takes no answer at once
# Named to both the cache and the command, whose defaults differ. Or it would embed every photo.
FRAME, PRECISION = "whole", "float32"
# Each of these runs in the page, and hands its result to its last argument.
ANSWER = """const [name, done] = arguments, start = performance.now();
const asker = document.querySelector(".asker"), asked = asker.dataset.photo;
const path = asker.querySelector(".path").textContent;
const option = asker.querySelector(".likeliest") ?? asker.querySelector(".options .option");
new MutationObserver((_, watcher) => {
  if (asker.dataset.photo === asked || !asker.querySelector(".stage.shown")) return;
  watcher.disconnect();
  requestAnimationFrame(() => done([path, name || option.title, performance.now() - start]));
}).observe(asker, { subtree: true, attributes: true });
if (name) {
  const input = asker.querySelector("input");
  input.value = name;
  input.oninput();
  document.querySelector(".matches [role=option]").click();
} else option.click();"""
SCROLL = """const [done] = arguments, grid = document.querySelector(".grid"), gaps = [];
let last;
(function frame(now) {
  if (last) gaps.push(now - last);
  last = now;
  // First at a reader's pace, and then flung through the whole group.
  grid.scrollTop += gaps.length < 300 ? 20 : grid.scrollHeight / 300;
  gaps.length < 600 ? requestAnimationFrame(frame) : done(gaps);
})();"""


def build(folder: Path, count: int) -> None:
    random = np.random.default_rng(0)
    features, truth, given = make_features(count)
    large = np.flatnonzero(truth < 100 * LARGE_CLASS)
    features[large] = 0.7 * features[large] + 2 * features[truth == 0].mean(axis=0)
    given[large] = np.where(given[large] >= 0, 0, -1)
    paths = [f"site-{row // 1000}/{row}.jpg" for row in range(count)]
    pictures = [io.BytesIO() for _ in range(200)]
    for stream in pictures:
        noise = Image.fromarray(random.integers(256, size=(9, 12, 3), dtype=np.uint8))
        noise.resize((400, 300), Image.Resampling.BICUBIC).save(stream, "JPEG", quality=50)
    files = [folder / "photos" / path for path in paths]
    for row, file in enumerate(files):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pictures[row % 200].getvalue() + b"%d\xff\xd9" % row)
    encoder = embed_files(files[:1], frame=FRAME, precision=PRECISION).encoder_id
    hashes = [content_hash(file) for file in files]
    with open_cache(folder / "cache") as cache:
        for content in hashes:
            cache.add_pixels(content, f"224:{content[:16]}")
        cache.add_features(encoder, zip(hashes, [0] * count, features, strict=True))
    labelled = np.flatnonzero(given >= 0)[::3]
    rows = [(paths[row], f"class {given[row]}") for row in labelled]
    write_csv(folder / "labels.csv", ("path", "label"), rows)
    command = ["discover", folder / "photos", "--labels", folder / "labels.csv"]
    command += ["--encoder", DEFAULT_ENCODER, "--frame", FRAME, "--precision", PRECISION]
    subprocess.run(owcd(*command, "-o", folder / "start"), check=True, stdout=sys.stderr)


def owcd(*words: object) -> list[str]:
    return [sys.executable, "-m", "owcd", *map(str, words)]


def watch_memory(server: psutil.Process, peaks: list[list[float]]) -> None:
    """Note the resident gigabytes of the server and of each process that it has started."""
    while server.is_running():
        with suppress(psutil.Error):
            family = [server, *server.children()]
            peaks.append([process.memory_info().rss / 1e9 for process in family])
        time.sleep(0.05)


def spread(milliseconds: list[float]) -> dict[str, float]:
    ends = np.percentile(milliseconds, [50, 95, 100]).round(1).tolist()
    return dict(zip(("count", "median", "p95", "most"), [len(milliseconds), *ends], strict=True))


def measure(browser: webdriver.Chrome, folder: Path, fits: int) -> dict[str, Any]:
    def seconds_until(condition: str) -> float:
        WebDriverWait(browser, 900, 0.03).until(lambda _: browser.execute_script(condition))
        return round(time.perf_counter() - start, 2)

    def answer() -> float:
        """Return the milliseconds until the next photo is on the screen."""
        time.sleep(LOOK_SECONDS)
        new_name = "" if len(answers) % 10 else f"name {len(answers) // 100}"
        path, name, milliseconds = browser.execute_async_script(ANSWER, new_name)
        answers[path] = name
        return milliseconds

    result: dict[str, Any] = {}
    answers: dict[str, str] = {}
    start, peaks = time.perf_counter(), list[list[float]]()
    command = owcd("review", folder, "--no-browser")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        watched = psutil.Process(server.pid), peaks
        threading.Thread(target=watch_memory, args=watched, daemon=True).start()
        try:
            assert server.stdout
            browser.get(server.stdout.readline().split()[-1])
            shown = "return document.querySelector('.asker .stage.shown')"
            result["seconds_to_first_question"] = seconds_until(shown)
            waits = []
            while browser.execute_script("return app.pulse.fits") < fits:
                waits.append(answer())
            result["ms_to_next_question"] = spread(waits)
            start = time.perf_counter()
            browser.execute_script("openPile(app.overview.piles[0].key)")
            tile = "return document.querySelector('.tile img')?.naturalWidth"
            result["seconds_to_open_group"] = seconds_until(tile)
            size = "return Number(document.querySelector('.tile').ariaSetSize)"
            result["group_size"] = browser.execute_script(size)
            frames = browser.execute_async_script(SCROLL)
            result["frame_ms"], result["frame_ms_flung"] = (
                spread(frames[:300]),
                spread(frames[300:]),
            )
            browser.execute_script("location.hash = '#questions'")
            seconds_until(shown)
            answer()  # so that a fit is due
            start = time.perf_counter()
            server.send_signal(signal.SIGINT)
            server.communicate()
            result["seconds_to_stop"] = round(time.perf_counter() - start, 1)
        finally:
            server.kill()
    with (folder / "predictions.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = csv.DictReader(stream)
        given = {(row["path"], row["label"]) for row in rows if row["kind"] == "given"}
    result["answers_lost"] = len(answers.items() - given)
    peak = max(peaks, key=sum)
    return {**result, "peak_gigabytes": round(sum(peak), 2), "without_worker": round(peak[0], 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work-dir", type=Path, required=True, help="the collection is kept here")
    parser.add_argument("--photos", type=int, default=20_000)
    parser.add_argument("--fits", type=int, default=3, help="answer until so many have ended")
    arguments = parser.parse_args()
    folder = arguments.work_dir / str(arguments.photos)
    os.environ["OWCD_CACHE"] = str(folder / "cache")
    # Without a driver on the path, Selenium would download one and report its use.
    os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true")
    if not (folder / "start" / "report.html").exists():
        build(folder, arguments.photos)
    shutil.rmtree(folder / "review", ignore_errors=True)
    shutil.copytree(folder / "start", folder / "review")
    options = webdriver.ChromeOptions()
    for flag in ("headless", "no-sandbox", "disable-background-networking", "window-size=1400,900"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(
        options, webdriver.ChromeService(shutil.which("chromedriver"))
    ) as browser:
        browser.set_script_timeout(120)
        print(json.dumps(measure(browser, folder / "review", arguments.fits), indent=2))


if __name__ == "__main__":
    main()
