"""Reading users' text files, and writing files whole or not at all."""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from qmind_ros.errors import QmindError


def read_text(path: Path, what: str, most_bytes: int) -> str:
    """The text of the file that the user gave as their `what`, such as "task file"."""
    with reading(path, what), path.open("rb") as file:
        content = file.read(most_bytes + 1)
        if len(content) > most_bytes:
            raise QmindError(f"{path}: a {what} may have at most {most_bytes:,} bytes.")
        return content.decode("utf-8-sig")


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Words the errors of reading a text file for the user."""
    try:
        yield
    except OSError as error:
        raise QmindError(
            f"Cannot read the {what} {path}: {error.strerror}. Check the path."
        ) from None
    except UnicodeDecodeError:
        raise QmindError(f"{path}: the {what} is not UTF-8 text. Save it as UTF-8.") from None


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` only if the block ends without an error."""
    with _scratch_for(path) as scratch:
        yield scratch
        _flush(scratch)
        scratch.replace(path)


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Replace all of the files or none: each is on the disk before the first takes its place."""
    with ExitStack() as stack:
        scratches = {}
        for path, content in contents.items():
            scratch = scratches[path] = stack.enter_context(_scratch_for(path))
            scratch.write_bytes(content)
            _flush(scratch)
        for path, scratch in scratches.items():
            scratch.replace(path)


@contextmanager
def _scratch_for(path: Path) -> Iterator[Path]:
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
    except OSError as error:
        raise QmindError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()


def _flush(path: Path) -> None:
    with path.open("rb+") as written:  # Windows syncs only what is open for writing
        os.fsync(written.fileno())
