"""Bytes to text, for every reader. A sheet's encoding is detected, and a document's is standard."""

import codecs
import gzip
import hashlib
import io
import json
import logging
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from wardround.core.errors import InputError
from wardround.core.files import limits

_log = logging.getLogger("wardround")
_HEAD_BYTES = 4096


def checksum(path: Path) -> str:
    """Of a file, or of the names and contents of a folder's files."""
    if path.is_dir():
        files = (each for each in sorted(path.rglob("*")) if each.is_file())
        listed = (f"{e.relative_to(path)} {checksum(e)}" for e in files if e.name[0] not in ".~")
        return hashlib.sha256("\n".join(listed).encode(errors="replace")).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def open_bytes(path: Path) -> IO[bytes]:
    """The content, unpacked if it is a table named .gz, whose size `checked_head` limits."""
    return cast(IO[bytes], gzip.open(path)) if is_gzipped(path) else path.open("rb")


def is_gzipped(path: Path) -> bool:
    return path.name.lower().endswith((".csv.gz", ".tsv.gz", ".psv.gz", ".jsonl.gz"))


def _bytes(path: Path) -> bytes:
    with open_bytes(path) as file:
        return file.read()


def standard_encoding(head: bytes) -> str:
    """The encoding of JSON, YAML or TOML: UTF-8, unless its first bytes show UTF-16 or UTF-32."""
    return json.detect_encoding(head)


def find_encoding(path: Path, given: str | None) -> str:
    """The given encoding, else the standard one for JSON, else the one that chardet finds."""
    if given:
        try:
            io.TextIOWrapper(io.BytesIO(), given)
        except (LookupError, ValueError):
            raise InputError(f"There is no encoding {given!r}. Try utf-8 or cp1252.") from None
        return given
    standard = standard_encoding(_head(path))
    return standard if looks_like_json(path, standard) else _detected(path)


def looks_like_json(path: Path, encoding: str) -> bool:
    head = _clean(_head(path).decode(encoding, "replace")).lstrip()
    named_so = path.suffix.lower() in (".json", ".jsonl", ".ndjson") and head[:1] in "[{/`#"
    return named_so or bool(re.match(r'\{\s*"|\[\s*[\[{]', head))


def _head(path: Path) -> bytes:
    with open_bytes(path) as file:
        return file.read(_HEAD_BYTES)


def _detected(path: Path) -> str:
    from chardet import EncodingEra, detect

    data = _bytes(path).rstrip(b"\x1a") or b" "
    # Without max_bytes it sees only the start, and calls a long UTF-8 file ASCII.
    found = detect(data, encoding_era=EncodingEra.MODERN_WEB, max_bytes=len(data))
    encoding = codecs.lookup(found["encoding"] or "utf-8").name
    if not encoding.startswith(("ascii", "utf-8")):
        odd = re.search(r"[^\x00-\x7f].{0,30}", data.decode(encoding, "replace"))
        said = "%s is not UTF-8, and was read as %s%s. If letters look wrong, pass --encoding."
        _log.warning(said, path, encoding, f", as in {odd[0]!r}" if odd else "")
    return encoding


@contextmanager
def opened(path: Path, encoding: str) -> Iterator[IO[str]]:
    """Lines end in `\\n`, whatever they ended in. Bytes that do not decode are an InputError."""
    try:
        with io.TextIOWrapper(open_bytes(path), encoding) as file:
            yield file
    except UnicodeError:
        raise InputError(
            f"{path}, line {_first_bad_line(path, encoding)}: this is not "
            f"{encoding.removesuffix('-sig')} text. Save the file as UTF-8, or, for a sheet, name "
            "its encoding with --encoding."
        ) from None


def _first_bad_line(path: Path, encoding: str) -> int:
    try:
        _bytes(path).decode(encoding)
    except UnicodeDecodeError as error:
        return 1 + error.object[: error.start].decode(encoding, "replace").count("\n")
    except UnicodeError:
        pass
    return 1


def _clean(text: str) -> str:
    """Joined files keep their byte-order marks, and DOS tools end a file with Ctrl-Z."""
    return text.lstrip("\ufeff").rstrip("\x1a")


def lines(path: Path, encoding: str) -> Iterator[str]:
    with opened(path, encoding) as file:
        number = 0
        while line := file.readline(limits.LINE_CHARACTERS):
            number += 1
            if len(line) == limits.LINE_CHARACTERS:
                raise InputError(
                    f"{path}, line {number}: longer than the limit of "
                    f"{limits.LINE_CHARACTERS:,} characters. Shorten it."
                )
            yield _clean(line)


def read_document(path: Path, encoding: str | None = None) -> str:
    """The whole of a file of JSON, YAML or TOML."""
    with opened(path, encoding or standard_encoding(_head(path))) as file:
        return _clean(file.read())


def read_text(path: Path) -> str:
    """A small file of plain text, such as a prompt."""
    try:
        if path.stat().st_size > limits.CELL_CHARACTERS or not path.is_file():
            raise InputError(f"{path} is no file of text of under 2 MB. Check the path.")
        return read_document(path, _detected(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def folded(text: str) -> str:
    """The text in lower case and without accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
