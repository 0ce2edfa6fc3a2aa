"""The controls that a case with media can be put under."""

from typing import NamedTuple


class Control(NamedTuple):
    title: str
    needs: str


CONTROLS = {
    "no_media": Control("no media", "an image or a sound"),
    "blank_media": Control("blank media", "an image or a sound"),
    "other_media": Control("another case's media", "the media of two patients"),
    "transcript": Control("the transcript only", "a transcript column beside the audio"),
    "gate_off": Control("the gate off", "an X-ray sheet with gated tools"),
    "no_tools": Control("no tools", "an X-ray sheet with gated tools"),
}
