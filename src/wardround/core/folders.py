"""Where downloads are kept, and how a file appears whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs


def cache_folder(name: str) -> Path:
    root = os.environ.get("WARDROUND_CACHE") or platformdirs.user_cache_dir("wardround")
    return Path(root) / name


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` once the block ends without error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{secrets.token_hex(4)}-{path.name}")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    """`path` may be fsspec's, which has no way to sync."""
    if "://" not in str(path):
        with replacing(path) as scratch:
            scratch.write_bytes(content)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    (scratch := path.with_name(f".{secrets.token_hex(4)}-{path.name}")).write_bytes(content)
    scratch.rename(path)
