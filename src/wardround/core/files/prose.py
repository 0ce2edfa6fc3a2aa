"""The text of a document or a transcript, and of a folder of them."""

import html
import io
import re
import zipfile
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

from wardround.core.errors import InputError
from wardround.core.files import limits
from wardround.core.files.text import read_text

SUFFIXES = (".txt", ".md", ".markdown", ".docx", ".pdf", ".vtt", ".srt", ".textgrid")
_INTERVAL = re.compile(r'xmin = ([\d.]+)\s+xmax = [\d.]+\s+text = "((?:[^"]|"")*)"')
_TIER = re.compile(r'class = "IntervalTier"\s+name = "([^"]*)"')
_UNSEEN = (
    "ancestor::w:moveFrom or w:rPr/*[self::w:strike or self::w:dstrike or self::w:vanish]"
    "[not(@w:val='0' or @w:val='false')]"
)
_SYMBOLS = dict(zip("mab\xa3\xb3\xb1\xb0\xad\xaf\xae\xb7", "µαβ≤≥±°↑↓→•", strict=True))
_BOXES = dict(zip("\xfe\xfd\xfc\xfb\xa8o", "☑☒✓✗☐☐", strict=True))
"""In Wingdings."""
_TAG = re.compile(r"\{\\an\d\}|</?(?:[biuvc]|font|lang|ruby|rt)(?:[. ][^<>]*)?>|<[\d:.]{8,}>")
_VOICE = re.compile(r"<v(?:\.\S+)? ([^<>]+)>")
_SPEAKER = re.compile(r"(\[[^]]+\]|[^\W\d][^:!?]{0,40}:(?= )|- |>>) ?")
_OF_A_SYSTEM = ("thumbs.db", "desktop.ini")


def files_in(folder: Path) -> list[Path]:
    """Its files at any depth, without those that an operating system or Word leaves there."""
    every = (each for each in sorted(folder.rglob("*")) if each.is_file())
    return [
        each
        for each in every
        if each.name.lower() not in _OF_A_SYSTEM
        if not any(e.startswith((".", "~$", "__MACOSX")) for e in each.relative_to(folder).parts)
    ]


def is_prose(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def read_prose(path: Path) -> str:
    if path.stat().st_size > limits.DOCUMENT_BYTES:
        raise InputError(
            f"{path} is larger than the limit of {limits.DOCUMENT_BYTES // 2**20} MiB."
        )
    readers = {".docx": _word, ".pdf": _pdf, ".vtt": _captions, ".srt": _captions}
    if path.suffix.lower() == ".textgrid":
        text = "\n".join(said for _, said in sorted(utterances(path)))
    elif reader := readers.get(path.suffix.lower()):
        try:
            text = "\n".join(reader(path))
        except InputError:
            raise
        except Exception as error:  # Each library has errors of its own for a damaged file.
            kind = f"{path.suffix} file ({type(error).__name__})"
            raise InputError(
                f"{path} is no readable {kind}. Save it again, with no password."
            ) from None
    else:
        text = read_text(path)
    return within_the_limit(text.replace("\r\n", "\n").strip(), str(path))


def within_the_limit(text: str, place: str) -> str:
    if len(text) > limits.DOCUMENT_CHARACTERS:
        most = limits.DOCUMENT_CHARACTERS
        raise InputError(f"{place} is longer than the limit of {most:,} characters. Split it.")
    return text


def _word(path: Path) -> Iterator[str]:
    import docx

    with zipfile.ZipFile(path) as archive:
        unpacked = sum(e.file_size for e in archive.infolist() if e.filename.endswith(".xml"))
    if unpacked > limits.DOCUMENT_BYTES:
        raise InputError(f"{path} unpacks to more than {limits.DOCUMENT_BYTES // 2**20} MiB.")
    document = docx.Document(str(path))
    styles = {each.styleId: each for each in document.styles.element.style_lst}
    for run in document.element.body.xpath(".//w:r[w:rPr/w:rStyle]"):
        own = styles.get(run.style)  # A run's style counts as its own formatting does.
        run.rPr.extend(map(deepcopy, () if own is None else own.xpath("w:rPr/*")))
    return _blocks(document.element.body)


def _blocks(element: Any) -> Iterator[str]:
    """As it reads with its tracked changes accepted. A table's row is a line."""
    for child in element:
        name = child.tag.rpartition("}")[2]
        if name == "p":
            yield "".join(map(_shown, child.xpath(f".//w:r[not({_UNSEEN})]")))
        elif name == "tr":
            yield " | ".join(" ".join(_blocks(cell)) or "-" for cell in child.tc_lst)
        else:
            yield from _blocks(child)


def _shown(run: Any) -> str:
    """In the Symbol font, the letter m is the µ of micrograms."""
    if run.xpath("w:sym"):
        signs = _SYMBOLS if run.xpath("w:sym[@w:font='Symbol']") else _BOXES
        codes = run.xpath("w:sym/@w:char")
        return str(run.text + "".join(signs.get(chr(int(e[-2:], 16)), "?") for e in codes))
    if run.xpath("w:rPr/w:rFonts[@w:ascii='Symbol']"):
        return "".join(_SYMBOLS.get(chr(ord(each) % 256), each) for each in run.text)
    is_raised = run.xpath("w:rPr/w:vertAlign[@w:val='superscript']") and run.text.isdigit()
    return str("^" * bool(is_raised) + run.text)


def _pdf(path: Path) -> Iterator[str]:
    import pypdfium2

    with pypdfium2.PdfDocument(path) as document:
        if len(document) > limits.DOCUMENT_PAGES:
            raise InputError(f"{path} has more than the limit of {limits.DOCUMENT_PAGES} pages.")
        pages = [page.get_textpage().get_text_bounded() for page in document]
    if not any(map(str.strip, pages)):
        raise InputError(f"{path} has no text, and may be a scan. Ask for the text itself.")
    # A PDF breaks its lines at the margin, and not only where a statement ends.
    text = "\n".join(pages).replace("\r\n", "\n").replace("\x02", "")
    yield re.sub(r"(?<![.:!?\n])\n(?=[a-z]|\d+(?:\.\d+)? )", " ", text)


def _captions(path: Path) -> Iterator[str]:
    """One line for each speaker's turn, since a caption may end in the middle of a dose."""
    import webvtt

    turn, speaker = list[str](), ""
    for caption in webvtt.from_buffer(io.StringIO(read_text(path)), path.suffix[1:].lower()):
        for line in _VOICE.sub(r"\n[\1] ", caption.raw_text).splitlines():
            text = " ".join(html.unescape(_TAG.sub("", line)).split())
            if label := _SPEAKER.match(text):
                if label[1] == speaker and speaker not in ("- ", ">>"):
                    text = text[label.end() :]
                elif turn:
                    yield " ".join(turn)
                    turn = []
                speaker = label[1]
            turn += [text] * bool(text)
    yield " ".join(turn)


def utterances(file: Path, speaker: str = "") -> Iterator[tuple[float, str]]:
    """Each stretch of speech in a TextGrid, after its speaker, with the time at which it starts."""
    grid = read_text(file)
    stated = sum(map(int, re.findall(r"intervals: size = (\d+)", grid)))
    _, *tiers = _TIER.split(grid)
    found = [
        (n, e)
        for n, own in zip(tiers[::2], tiers[1::2], strict=True)
        for e in _INTERVAL.findall(own)
    ]
    if not found or len(found) != stated:
        raise InputError(f"{file} is not a whole TextGrid in Praat's long form. Save it as one.")
    for name, (start, written) in found:
        spoken = re.sub(r"<(?:UNIN|INAUDIBLE_SPEECH)/>", "[inaudible]", written.replace('""', '"'))
        if text := " ".join(re.sub("</?UNSURE>", "", spoken).split()):
            yield float(start), f"[{speaker or name.lower()}] {text}"
