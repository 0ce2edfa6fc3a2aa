"""What a public edition calls systems, models and case sets: never a path, address or prompt."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from wardround.core.case import CaseSet
from wardround.core.run import IMPORTED
from wardround.core.system import System

WITHHELD = "withheld"
_OF_MODELS = {
    *("anthropic", "azure", "baseline", "gemini", "inspect", "llamacpp", "ollama", "openai"),
    *("openai-responses", "openrouter", "reference", "template", "vllm", IMPORTED),
}
"""Providers that are followed by a model's name. Any other may be followed by a file or address."""
_OF_WEIGHTS = ("hf", "local")
_PROVIDERS = {*_OF_MODELS, *_OF_WEIGHTS, "http", "outside", "python", "replay", "column"}
_CHOSEN = re.compile(r"[\w .,+&'()–-]+")
_MODEL = re.compile(r"\w[\w.@+-]*(/\w[\w.@+-]*){0,2}(:[\w.-]+)?")
_FILE_OR_HOST = re.compile(
    r"(?i)\.(gguf|bin|safetensors|onnx|pt|py|csv|tsv|xlsx|jsonl?)\b|\.\w+/|:\d{2,5}$|(\d+\.){3}\d"
)
_SAMPLING = re.compile(
    r"(?<=[?&( ])(?:temperature|top_p|max_tokens)=[\d.]+(?=[&,)]|$)"
    r"|(?<=[?&( ])reasoning_effort=(?:none|minimal|low|medium|high|xhigh|max)(?=[&,)]|$)"
)
_OF_A_RUN = re.compile(r"(?s)(.*?)((?: \(run-[0-9a-f]+\))?)")
_TRACK = ", with simulated results"


def model_name(name: str) -> str:
    """A server may name its model by the file that it loaded."""
    return name if _MODEL.fullmatch(name) and not _FILE_OR_HOST.search(name) else WITHHELD


class PublicNames:
    """A name that the user chose stays. Two things never get one name."""

    def __init__(self, systems: Iterable[System] = ()) -> None:
        self.public: dict[str, str] = {}
        """Each public name, by the name in the full edition."""
        # Weights on disk are stored by their whole path, or by its last part alone.
        self._on_the_hub = {
            each.model
            for each in systems
            if each.provider in _OF_WEIGHTS and each.target.count("/") == 1
        }

    def model(self, model: str) -> str:
        """The public form of `provider/name`."""
        provider, _, target = model.partition("/")
        if (provider in _OF_MODELS or model in self._on_the_hub) and model_name(target) == target:
            return model
        return f"{provider if provider in _PROVIDERS else 'other'}/{WITHHELD}"

    def add_systems(self, labels: Iterable[str]) -> None:
        """Name the systems. Those whose labels can be shown unchanged are named first."""
        for label in sorted(labels, key=lambda each: self._label(each) != each):
            self.of(label)

    def add_case_set(self, name: str, cases: CaseSet, *, is_of_a_study: bool) -> None:
        """Name a case set. One that is named after its file is shown by its title instead."""
        is_chosen = is_of_a_study or cases.kind == "hidden" or any(e.url for e in cases.files)
        is_of_a_file = cases.layout == IMPORTED or any(
            PurePath(each.name).stem.casefold() in name.casefold() for each in cases.files
        )
        if is_chosen or not is_of_a_file:
            self._add(name, name)
        else:
            self._add(name, title_of(cases) + _TRACK * (_TRACK in name))

    def of(self, name: str) -> str:
        """The public name of a case set that was added, or of any system."""
        return self.public.get(name) or self._add(name, self._label(name))

    def _add(self, name: str, wanted: str) -> str:
        taken, own, number = set(self.public.values()), wanted, 1
        while own in taken and name not in self.public:
            own = f"{wanted} ({(number := number + 1)})"
        return self.public.setdefault(name, own)

    def _label(self, label: str) -> str:
        if _CHOSEN.fullmatch(label):
            return label
        found = _OF_A_RUN.fullmatch(label)
        spec, run = found.groups() if found else (label, "")
        base = re.split(r"\?| \(", spec, maxsplit=1)[0]
        sampling = "&".join(_SAMPLING.findall(spec[len(base) :]))
        if not _CHOSEN.fullmatch(base):
            base = self.model(base).replace(f"/{WITHHELD}", " system")
        return base + f"?{sampling}" * bool(sampling) + run


def title_of(cases: CaseSet) -> str:
    """Another tool may name a task by its file."""
    return "Imported cases" if cases.layout == IMPORTED else cases.preset.title
