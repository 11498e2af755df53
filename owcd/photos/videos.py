"""Read a video as a few of its frames. Each function takes the open file."""

import math
import os
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer

MAX_MINUTES = 10
#: Of a video, one frame a second is looked at, and at least and at most so many.
LEAST_SAMPLED, MOST_SAMPLED = 16, 60
#: So many of those stand for it. Raise `PREPROCESSING_VERSION` with any change to their choice.
MOST_STILLS = 3
# FFmpeg also opens playlists, which would have it read other files and addresses.
_OPTIONS = {"format_whitelist": "avi,mov,asf,matroska,mpegts,mpeg,flv", "protocol_whitelist": ""}
# Phones write their local time under the first name, and UTC under the second.
_TIME_TAGS = ("com.apple.quicktime.creationdate", "creation_time", "date")


class BadVideo(Exception):
    """Its text is the reason."""


def noted_times(stream: IO[bytes]) -> list[str]:
    """Check the header, and return what it says on the recording's start, the best first."""
    start, length = stream.read(8), os.fstat(stream.fileno()).st_size
    is_avi = start.startswith(b"RIFF")
    stated = int.from_bytes(start[4:], "little") if is_avi else end_of_boxes(stream, length)
    with _open(stream) as container:
        if stated > length:  # some cameras state a wrong size, so only the frames can tell
            _list_packets(container)
        tags = {**container.streams.video[0].metadata, **container.metadata}
        return [tags[name] for name in _TIME_TAGS if name in tags]


def end_of_boxes(stream: IO[bytes], length: int) -> int:
    """MP4, MOV, HEIF and AVIF are chains of boxes, each of which starts with its size."""
    position = 0
    while position < length:
        stream.seek(position)
        box = stream.read(16)
        size = int.from_bytes(box[:4])
        position += (int.from_bytes(box[8:]) if size == 1 else size) or length - position
    return position


def sample_frames(stream: IO[bytes], side: int) -> list[Image.Image]:
    """Return frames from the whole length, of at most ``side`` pixels."""
    return [_upright(frame, side) for _, frame in _decode(stream)]


def best_frames(stream: IO[bytes]) -> list[int]:
    """Return the numbers of the frames that differ most from the usual scene, the best first."""
    small = {
        number: frame.to_ndarray(width=96, height=64, format="gray", interpolation="AREA")
        for number, frame in _decode(stream)
    }
    # [F,H,W], without the rows that may hold a ticking clock. In logarithms, a change of exposure
    # is the same everywhere, and so can be taken off.
    levels = np.log(np.array([*small.values()], np.float32)[:, 3:-6] + 16)
    changes = levels - np.median(levels, axis=0)
    changes = np.abs(changes - np.median(changes, axis=(1, 2), keepdims=True))
    # A frame without contrast is a black start or a flash, however much it differs.
    contrast = levels.std(axis=(1, 2))
    scores = np.square(changes).mean(axis=(1, 2)) * (contrast >= np.median(contrast) / 2)
    order = np.argsort(-scores, kind="stable")[:MOST_STILLS]
    return [[*small][at] for at in order if scores[at] >= scores[order[0]] / 2]


def read_frame(stream: IO[bytes], number: int) -> Image.Image:
    [(_, frame)] = _decode(stream, [number])
    return _upright(frame)


def _upright(frame: "VideoFrame", side: float = math.inf) -> Image.Image:
    scale = min(side / max(frame.width, frame.height), 1)
    width, height = (max(round(scale * each), 1) for each in (frame.width, frame.height))
    return frame.to_image(width=width, height=height).rotate(frame.rotation, expand=True)


@contextmanager
def _open(stream: IO[bytes]) -> Iterator["InputContainer"]:
    import av

    stream.seek(0)
    try:
        with av.open(
            stream, "r", container_options=_OPTIONS, metadata_errors="ignore"
        ) as container:
            if not container.streams.video or not container.streams.video[0].codec_context:
                raise BadVideo("it has no picture in a known format")
            if _stated_seconds(container) > 60 * MAX_MINUTES:
                raise BadVideo(f"longer than the limit of {MAX_MINUTES} minutes")
            yield container
    except av.FFmpegError as error:
        raise BadVideo("not a video, or it is damaged") from error


def _stated_seconds(container: "InputContainer") -> float:
    video = container.streams.video[0]
    # FFmpeg shortens the duration of an AVI file that was cut off, but not its count of frames.
    if video.frames and video.average_rate:
        return float(video.frames / video.average_rate)
    return float((video.duration or 0) * (video.time_base or 0))


def _list_packets(container: "InputContainer") -> tuple[int, list[int], float]:
    """Return the number of frames, those at which decoding can begin, and the seconds."""
    count, keys, start, end = 0, [], None, 0.0
    for packet in container.demux(video=0):
        if packet.size:
            keys += [count] if packet.is_keyframe or not count else []
            count += 1
        if packet.dts is not None:
            start = packet.dts if start is None else start
            end = float((packet.dts - start + (packet.duration or 0)) * packet.time_base)
        if end > 60 * MAX_MINUTES + 1:
            raise BadVideo(f"longer than the limit of {MAX_MINUTES} minutes")
    if not count or end < 0.9 * _stated_seconds(container) - 0.2:
        raise BadVideo("the file is cut short")
    return count, keys, end


def _decode(stream: IO[bytes], wanted: Sequence[int] = ()) -> Iterator[tuple[int, "VideoFrame"]]:
    """Yield the frames of those numbers, or else an even sample. Few others are decoded."""
    with _open(stream) as container:
        count, keys, seconds = _list_packets(container)

    def key_before(number: int) -> int:
        return keys[bisect_right(keys, number) - 1]

    if not wanted:
        size = min(max(round(seconds), LEAST_SAMPLED), MOST_SAMPLED, count)
        even = [at * count // size for at in range(size)]
        wanted = [key_before(at) if at - key_before(at) < count / size else at for at in even]
    last_from = {key_before(number): number for number in wanted}
    missing = set(wanted)
    with _open(stream) as container:
        packets = (packet for packet in container.demux(video=0) if packet.size)
        decoder = container.streams.video[0].codec_context
        for number, packet in enumerate(packets):
            last = last_from.get(key_before(number), -1)
            if number > last:
                continue
            packet.pts = number  # frames come out in another order, and keep this
            frames = decoder.decode(packet)
            if number == last:
                frames += decoder.decode(None)
                decoder.flush_buffers()
            for frame in frames:
                if frame.pts in missing:
                    missing.remove(frame.pts)
                    yield frame.pts, frame
            if not missing:
                return
    # An edited film may begin with a few frames that are not meant to be shown.
    if 2 * len(missing) > len(set(wanted)):
        raise BadVideo("not a video, or it is damaged")
