"""Unpacking a bag's compressed files, chunks and messages."""

import shutil
import sys
from pathlib import Path

import lz4.frame

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MOST_UNPACKED_BYTES = 2**30
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
DAMAGE = (zstd.ZstdError, RuntimeError, ValueError)  # lz4 raises RuntimeError

_UNPACKERS = {"zstd": zstd.ZstdDecompressor, "lz4": lz4.frame.LZ4FrameDecompressor}


def unpack(data: bytes, compression: str) -> bytes:
    """All that can be had from `data`, which may be cut off."""
    if not compression:
        return data
    if compression not in _UNPACKERS:
        raise ValueError(f"unknown compression '{compression}'")
    return bytes(_UNPACKERS[compression]().decompress(data, MOST_UNPACKED_BYTES))


def unpack_message(data: bytes) -> bytes:
    """CDR starts with a zero byte, so a message that was compressed on its own is plain to see."""
    return unpack(data, "zstd") if data[:4] == ZSTD_MAGIC else data


def unpack_file(packed: Path, plain: Path) -> bool:
    """Unpack a zstd file. False if it ends early."""
    with zstd.open(packed) as source, plain.open("wb") as target:
        try:
            shutil.copyfileobj(source, target)
        except (EOFError, zstd.ZstdError):
            return False
    return True
