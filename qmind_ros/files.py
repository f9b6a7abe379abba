"""Reading users' text files, and writing files whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qmind_ros.errors import QmindError


def read_text(path: Path, what: str, most_bytes: int) -> str:
    """The text of the file that the user gave as their `what`, such as "task file"."""
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes + 1)
        if len(content) > most_bytes:
            raise QmindError(f"{path}: a {what} may have at most {most_bytes:,} bytes.")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise QmindError(
            f"Cannot read the {what} {path}: {error.strerror}. Check the path."
        ) from None
    except UnicodeDecodeError:
        raise QmindError(f"{path}: the {what} is not UTF-8 text. Save it as UTF-8.") from None


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` only if the block ends without an error."""
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        raise QmindError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()
