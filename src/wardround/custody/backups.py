"""A whole store in one zip file. Hidden sets stay encrypted in it."""

import os
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path

from wardround.core.errors import InputError
from wardround.custody import log
from wardround.custody.copying import MEDIA, copied, copy_sqlite
from wardround.files.export import writing
from wardround.store.sqlite import FILE_NAME, InFolder
from wardround.store.store import Store, StorePath
from wardround.store.vaults import MARK

_COMMENT = b"wardround store"


def back_up(output: str | os.PathLike[str], *, store: StorePath = None) -> int:
    """It may be made while other commands run. Returns how many files it holds."""
    if (path := Path(output)).exists():
        raise InputError(f"{path} exists. Remove it, or choose another name.")
    with Store(store) as opened, writing(path) as scratch:
        opened.check_exists()
        with log.lock_on(opened), zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
            log.record(opened, "", "backup", "the store")
            scratch.chmod(0o600)
            archive.comment, folder = _COMMENT, opened.database.folder
            if isinstance(opened.database.backend, InFolder):
                _pack(folder, archive)
            else:
                with tempfile.TemporaryDirectory(dir=folder) as spare:
                    with Store(spare, create=True) as target:
                        copied(opened, target)
                    _pack(Path(spare), archive)
            return len(archive.namelist())


def _pack(folder: Path, archive: zipfile.ZipFile) -> None:
    homes = [folder, *folder.glob("hidden/*")]
    # A database comes before its media, so that all which it names is there.
    for file in (home / FILE_NAME for home in homes):
        with tempfile.TemporaryDirectory(dir=folder) as spare:
            copy_sqlite(file, copy := Path(spare, "copy"))
            archive.write(copy, file.relative_to(folder))
    for pattern in (f"media/{MEDIA}", MARK, log.FILE_NAME):
        for file in (each for home in homes for each in home.glob(pattern)):
            archive.write(file, file.relative_to(folder))


def restore(backup: str | os.PathLike[str], store: str | os.PathLike[str]) -> None:
    """Into a new folder, whole or not at all."""
    if "://" in os.fspath(store):
        raise InputError("Restore into a new folder. `wardround store copy` takes it from there.")
    if (folder := Path(store)).exists():
        raise InputError(f"{folder} exists. Restore into a new folder, with --store.")
    spare = folder.with_name(f".{folder.name}-restoring")
    try:
        spare.mkdir(mode=0o700, parents=True)
        with zipfile.ZipFile(backup) as archive:
            if archive.comment != _COMMENT:
                raise InputError(
                    f"{backup} is no backup of a store. `wardround store backup` makes one."
                )
            archive.extractall(spare)
        spare.rename(folder)
    except (OSError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged"
        raise InputError(f"Cannot restore {backup}: {cause}. Nothing was written.") from None
    finally:
        shutil.rmtree(spare, ignore_errors=True)
