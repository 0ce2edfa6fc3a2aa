"""What some tests need. Where it is absent they skip, or fail if WARDROUND_TEST_ALL is set."""

import importlib.util
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
_DATA = Path(os.environ.get("WARDROUND_TEST_DATA", ROOT.parent / "shared" / "data"))
_EVERYTHING = os.environ.get("WARDROUND_TEST_ALL") == "1"
MEDQA = "medqa/US/4_options/phrases_no_exclude_test.jsonl"


def _lacking(reason):
    if _EVERYTHING:
        pytest.fail(f"This test may not skip here, but it {reason}")
    pytest.skip(reason)


def data(name):
    if not (_DATA / name).exists():
        _lacking("needs the public data sets; WARDROUND_TEST_DATA names their folder")
    return _DATA / name


def download():
    if not _EVERYTHING:
        pytest.skip("downloads weights; set WARDROUND_TEST_ALL=1 to run it")


def module(name):
    if importlib.util.find_spec(name) is None:
        _lacking(f"needs the package {name}")
    return importlib.import_module(name)


def chromium():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    return next(found, None) or _lacking("needs Chromium on PATH")


def speech_synthesiser():
    return shutil.which("espeak-ng") or _lacking("needs eSpeak NG on PATH")


def postgres():
    """The folder of its programs, which Debian keeps off PATH."""
    module("psycopg")
    on_path = [Path(found).resolve()] if (found := shutil.which("initdb")) else []
    every = [*on_path, *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)]
    return every[0].parent if every else _lacking("needs PostgreSQL's initdb")
