"""Llama-architecture safetensors, such as SmolLM2's, to an 8-bit GGUF file."""

import json
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

from wardround.core.errors import RunStopped
from wardround.core.files.tensors import tensors_in
from wardround.core.records import Json

_SPLITTERS = {
    ("llama", "Digits", "ByteLevel"): "smollm",
    ("smollm3", "Split", "ByteLevel"): "llama-bpe",
}
"""llama.cpp knows a tokenizer's way of splitting text by name, and a wrong name fails silently."""
_VISION_PREFIXES = ("model.vision_model.", "model.connector.")
_Q8 = gguf.GGMLQuantizationType.Q8_0


def check_convertible(folder: Path) -> None:
    config = _language_config(folder)
    if config.get("rope_scaling") or _splitter(config, _read(folder / "tokenizer.json")) is None:
        raise RunStopped(
            "Only the SmolLM2, SmolLM3 and SmolVLM families are converted from safetensors. "
            "For this one, give a GGUF file, or a hub repository of GGUF files."
        )
    if not _chat_template(folder):
        raise RunStopped("This model has no chat template. Use its instruction-tuned version.")


def convert(folder: Path, destination: Path) -> None:
    check_convertible(folder)
    config = _language_config(folder)
    writer = gguf.GGUFWriter(destination, config["model_type"])
    _describe_model(writer, config)
    _describe_tokenizer(writer, folder, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source_name, weights in tensors_in(folder):
        if source_name.startswith(_VISION_PREFIXES):
            continue
        name = names.get_name(
            source_name.replace("text_model.", ""), try_suffixes=(".weight", ".bias")
        )
        if name is None:
            raise RunStopped(f"Cannot convert the tensor {source_name}. Give a GGUF file.")
        if ".attn_q." in name:
            weights = _interleaved(weights, config["num_attention_heads"])
        elif ".attn_k." in name:
            weights = _interleaved(weights, config["num_key_value_heads"])
        _add(writer, name, weights)
    _finish(writer)


def can_see(folder: Path) -> bool:
    return _read(folder / "config.json").get("model_type") == "idefics3"


def convert_projector(folder: Path, destination: Path) -> None:
    """The image encoder. It takes a picture whole, without the tiles that cost many times more."""
    config, greys = _read(folder / "config.json"), _read(folder / "preprocessor_config.json")
    own, writer = config["vision_config"], gguf.GGUFWriter(destination, "clip")
    writer.add_type(gguf.GGUFType.MMPROJ)
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type("idefics3")
    writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
    writer.add_vision_projector_scale_factor(config["scale_factor"])
    writer.add_vision_image_size(own["image_size"])
    writer.add_vision_preproc_image_size(own["image_size"])
    writer.add_vision_patch_size(own["patch_size"])
    writer.add_vision_embedding_length(own.get("hidden_size", 1152))
    writer.add_vision_feed_forward_length(own.get("intermediate_size", 3072))
    writer.add_vision_block_count(layers := own.get("num_hidden_layers", 12))
    writer.add_vision_head_count(own.get("num_attention_heads", 16))
    writer.add_vision_attention_layernorm_eps(own.get("layer_norm_eps", 1e-6))
    writer.add_vision_image_mean(greys["image_mean"])
    writer.add_vision_image_std(greys["image_std"])
    writer.add_vision_use_gelu(True)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, layers)
    for source_name, weights in tensors_in(folder):
        is_visual = source_name.startswith(_VISION_PREFIXES)
        if is_visual and (name := names.get_name(source_name, (".weight", ".bias"))):
            _add(writer, name, weights)
    _finish(writer)


def _language_config(folder: Path) -> Json:
    config = _read(folder / "config.json")
    if not can_see(folder):
        return config
    # Its configuration has another model's first and last tokens.
    said = _read(folder / "tokenizer_config.json")
    ids = {e["content"]: e["id"] for e in _read(folder / "tokenizer.json")["added_tokens"]}
    ends = {f"{e}_token_id": ids[said[f"{e}_token"]] for e in ("bos", "eos")}
    return dict(config["text_config"], **ends)


def _add(writer: gguf.GGUFWriter, name: str, weights: NDArray[np.float32]) -> None:
    if weights.ndim == 2 and weights.shape[1] % 32 == 0 and "position" not in name:
        writer.add_tensor(name, gguf.quantize(weights, _Q8), raw_dtype=_Q8)
    else:
        writer.add_tensor(name, weights)


def _finish(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _describe_model(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base((config.get("rope_parameters") or config)["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def _describe_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: Json) -> None:
    tokenizer = _read(folder / "tokenizer.json")
    tokens = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    kinds = dict.fromkeys(tokens, gguf.TokenType.NORMAL)
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        special = added["special"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if special else gguf.TokenType.USER_DEFINED
    numbers = range(config["vocab_size"])
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_splitter(config, tokenizer) or "")
    writer.add_token_list([tokens.get(number, f"[PAD{number}]") for number in numbers])
    writer.add_token_types([kinds.get(number, gguf.TokenType.UNUSED) for number in numbers])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_chat_template(folder))


def _chat_template(folder: Path) -> str:
    if (file := folder / "chat_template.jinja").exists():
        return file.read_text(encoding="utf-8")
    return str(_read(folder / "tokenizer_config.json").get("chat_template") or "")


def _splitter(config: Json, tokenizer: Json) -> str | None:
    steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers") or ()
    return _SPLITTERS.get((config.get("model_type", ""), *(step["type"] for step in steps)))


def _interleaved(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Rotary pairs are a head's two halves in transformers, and neighbours in llama.cpp."""
    halves = weights.reshape(heads, 2, -1, *weights.shape[1:])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def _read(path: Path) -> Json:
    return json.loads(path.read_bytes()) if path.exists() else {}
