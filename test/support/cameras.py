"""Pictures, as cameras publish them."""

import io

import numpy as np
from PIL import Image
from support.bags import header, make


def image(seconds, encoding, pixels, padding=0):
    """`pixels` is (height, width, ...), as the encoding has them."""
    rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), [(0, 0), (0, padding)])
    shape = *pixels.shape[:2], encoding, 0, rows.shape[1]
    return make("sensor_msgs/Image", header(seconds), *shape, rows.ravel())


def compressed(seconds, pixels, kind="jpeg", before=b"", name=None):
    Image.fromarray(pixels).save(content := io.BytesIO(), kind)
    data = np.frombuffer(before + content.getvalue(), np.uint8)
    return make("sensor_msgs/CompressedImage", header(seconds), name or kind, data)


def plain(*colour, dtype=np.uint8):
    return np.full((24, 32, len(colour)), colour, dtype)
