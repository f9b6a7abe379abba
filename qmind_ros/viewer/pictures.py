"""A camera's picture at any time of a bag, as a small JPEG."""

import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import numpy as np
from PIL import Image

from qmind_ros.bags.reader import Bag
from qmind_ros.bags.source import BagSource
from qmind_ros.errors import QmindError
from qmind_ros.sensing.frames import SECOND

CAMERA_TYPES = ("sensor_msgs/msg/CompressedImage", "sensor_msgs/msg/Image")
SIZE = (640, 480)
_DEPTH_HEADER_BYTES = 12  # before the PNG of compressedDepth
# Pillow's mode, and its name for the bytes.
_COLOURS = {"rgb8": "RGB", "bgr8": "BGR", "8uc3": "BGR", "rgba8": "RGBX", "bgra8": "BGRX"}
_NUMBERS = {"mono8": "u1", "8uc1": "u1", "mono16": "u2", "16uc1": "u2", "32fc1": "f4"}
_BRIGHTNESS_BYTE = {"yuv422": 1, "uyvy": 1, "yuv422_yuy2": 0, "yuyv": 0}


def cameras_in(bag: Bag) -> list[str]:
    """Colour first, as depth is harder to read."""
    topics = [name for name, t in bag.topics.items() if t.type in CAMERA_TYPES and t.count]
    return sorted(topics, key=lambda name: "depth" in name.lower())


class Pictures:
    """Keeps the last bag open, in a thread of its own because sqlite allows no other."""

    def __init__(self) -> None:
        self._thread, self._open = ThreadPoolExecutor(1), ExitStack()
        self._bag: Bag | None = None

    def at(self, source: BagSource, topic: str, time: float) -> bytes | None:
        message = self._thread.submit(self._message, source, topic, time).result()
        return None if message is None else as_jpeg(message)

    def close(self) -> None:
        self._thread.submit(self._open.close)
        self._thread.shutdown()

    def _message(self, source: BagSource, topic: str, time: float) -> Any:
        if self._bag is None or self._bag.source != source:
            self._bag = None
            self._open.close()
            self._bag = self._open.enter_context(Bag(source))
        bag = self._bag
        if topic not in cameras_in(bag):
            raise QmindError(f"{topic} is not a camera of this bag.")
        time_ns = bag.start_ns + round(time * SECOND)
        period_ns = min((bag.end_ns - bag.start_ns) // bag.topics[topic].count, SECOND)
        for back_ns in (2 * period_ns, 2 * SECOND):
            latest = None
            for _, received_ns, message in bag.messages([topic], max(time_ns - back_ns, 0)):
                if received_ns > time_ns + period_ns // 2:
                    break
                latest = message
            if latest is not None:
                return latest
        return None


def as_jpeg(message: Any) -> bytes:
    try:
        picture = _unpack(message) if hasattr(message, "format") else _read(message)
        picture.thumbnail(SIZE)
        picture.convert("RGB").save(content := io.BytesIO(), "JPEG", quality=80)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise QmindError(f"This picture cannot be shown: {error}") from None
    return content.getvalue()


def _unpack(message: Any) -> Image.Image:
    skipped = _DEPTH_HEADER_BYTES * ("compressedDepth" in message.format)
    try:
        picture = Image.open(io.BytesIO(message.data[skipped:].tobytes()), formats=("JPEG", "PNG"))
    except Image.UnidentifiedImageError:
        raise ValueError(f"it is '{message.format}', and not JPEG or PNG.") from None
    return _shaded(np.asarray(picture)) if picture.mode.startswith("I") else picture


def _read(message: Any) -> Image.Image:
    encoding, size = message.encoding.lower(), (message.width, message.height)
    rows = message.data.reshape(message.height, message.step)
    if encoding in _COLOURS:
        return Image.frombytes("RGB", size, rows.tobytes(), "raw", _COLOURS[encoding], message.step)
    if encoding in _BRIGHTNESS_BYTE:
        return Image.fromarray(rows[:, _BRIGHTNESS_BYTE[encoding] :: 2][:, : message.width])
    if encoding.startswith("bayer"):
        encoding = "mono16" if encoding.endswith("16") else "mono8"
    if encoding not in _NUMBERS:
        raise ValueError(f"its encoding is {message.encoding}.")
    numbers = rows.view("<>"[message.is_bigendian] + _NUMBERS[encoding])[:, : message.width]
    return Image.fromarray(numbers) if numbers.itemsize == 1 else _shaded(numbers)


def _shaded(numbers: np.ndarray) -> Image.Image:
    known = np.nan_to_num(numbers.astype(np.float32), posinf=0, neginf=0)
    shades = np.clip(known / (np.quantile(known[::4, ::4], 0.99) or 1), 0, 1)
    return Image.fromarray((255 * shades).astype(np.uint8))
