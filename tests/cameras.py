"""Frames and videos of a made-up trail camera, and a finder that looks at what is colourful."""

from datetime import datetime, timedelta

import av
import numpy as np
import torch
from PIL import Image

from owcd.encoders import attention
from owcd.encoders.names import FINDER_SIZE
from owcd.encoders.network import Network

WIDTH, HEIGHT, STRIP = 256, 192, 12
COLOURS = {"fox": (230, 30, 20), "hare": (20, 230, 40), "owl": (30, 20, 240)}
START = datetime(2026, 5, 31, 22)


def frame(ground=0, animal=None, at=(100, 80), side=24, seed=0):
    """Return a grey scene with noise, its own exposure, a strip of print, and perhaps an animal."""
    coarse = np.random.default_rng(ground).integers(60, 140, (24, 32), np.uint8)
    scene = np.asarray(Image.fromarray(coarse).resize((WIDTH, HEIGHT)), np.float32)
    pixels, draw = np.dstack([scene] * 3), np.random.default_rng([ground, seed])
    if animal:
        pixels[at[1] : at[1] + side, at[0] : at[0] + side] = COLOURS[animal]
        pixels[at[1] : at[1] + side // 3, at[0] : at[0] + side] /= 8
    pixels = pixels * draw.uniform(0.9, 1.05) + draw.normal(0, 2, (HEIGHT, WIDTH, 1))
    pixels[-STRIP:] = 0
    pixels[3 - STRIP : -3, 10:70] = 255 * draw.integers(0, 2, (1, 20, 1)).repeat(3, axis=1)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def save_frame(image, path, seconds):
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = f"{START + timedelta(seconds=seconds):%Y:%m:%d %H:%M:%S}"
    image.save(path, quality=90, exif=exif)


def save_video(images, path, codec="mpeg4", rate=10, group=12, rotation=0, **tags):
    with av.open(path, "w", container_options={"movflags": "faststart"}) as container:
        container.metadata.update(tags)
        stream = container.add_stream(codec, rate, {"g": str(group)})
        stream.width, stream.height, stream.bit_rate = *images[0].size, 10**6
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if rotation:
            stream.set_display_rotation(rotation)
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode())
    return path


def use_stand_in_finder(monkeypatch):
    def look(images):
        colour = (images.amax(dim=1) - images.amin(dim=1)).float()
        return torch.nn.functional.avg_pool2d(colour, 14).flatten(1)

    finder = Network(look, FINDER_SIZE, torch.device("cpu"))
    monkeypatch.setattr(attention, "load_attention", lambda recipe: finder)
