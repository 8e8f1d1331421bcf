"""Fetches a model and converts it to CTranslate2's int8 format with NumPy alone."""

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import common_spec, transformer_spec
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file
from tokenizers import BertWordPieceTokenizer, Tokenizer

Weights = dict[str, Any]

_FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json", "vocab.txt"]


def convert(name: str, revision: str, target: Path, tuning: Path | None = None) -> None:
    """Writes `model.bin`, `tokenizer.json` and `source.json`; for a classifier, `head.npz` too."""
    source = (
        Path(name) if Path(name).is_dir() else Path(snapshot_download(name, revision=revision, allow_patterns=_FILES))
    )
    config = json.loads((source / "config.json").read_text())
    if config["model_type"] not in _SPECS:
        raise ValueError(f"its architecture is {config['model_type']}; only {', '.join(_SPECS)} can be run")
    tokenizer = _tokenizer(source)
    tokens = [tokenizer.id_to_token(index) or f"<unused_{index}>" for index in range(config["vocab_size"])]
    stored = load_file(source / "model.safetensors")
    weights = {key.removeprefix(f"{config['model_type']}."): value for key, value in stored.items()}
    if tuning:
        _tune(weights, load_file(tuning))
    spec = _SPECS[config["model_type"]](config, weights, tokens)
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    if isinstance(spec, transformer_spec.TransformerEncoderModelSpec):
        # Encoders are given numbers, and CTranslate2 would keep a second table of all the tokens in memory.
        (target / "vocabulary.json").write_text(json.dumps([spec.config.unk_token]))
    tokenizer.save(str(target / "tokenizer.json"))
    shutil.copyfile(source / "config.json", target / "source.json")
    if "classifier.dense.weight" in weights:
        np.savez(target / "head.npz", **{key: value for key, value in weights.items() if key.startswith("classifier.")})
    elif "classifier.weight" in weights:
        head = {"weight": weights["classifier.weight"], "bias": weights["classifier.bias"]}
        if "pooler.dense.weight" in weights:
            head |= {"pooler_weight": weights["pooler.dense.weight"], "pooler_bias": weights["pooler.dense.bias"]}
        np.savez(target / "head.npz", **head)


def _tune(weights: Weights, tuning: Weights) -> None:
    """A layer gains the product of its `up` and `down`. Anything else takes the place of the model's own."""
    tuning = {name: value.astype(np.float32) for name, value in tuning.items()}
    for name, value in tuning.items():
        layer, _, part = name.rpartition(".")
        if part == "up":
            weights[layer] = weights[layer] + value @ tuning[f"{layer}.down"]
        elif part != "down":
            weights[name] = value


def _tokenizer(source: Path) -> Any:
    if (source / "tokenizer.json").exists():
        return Tokenizer.from_file(str(source / "tokenizer.json"))
    lowercase = json.loads((source / "tokenizer_config.json").read_text()).get("do_lower_case", True)
    return BertWordPieceTokenizer(str(source / "vocab.txt"), lowercase=lowercase)


def _linear(spec: Any, weights: Weights, *names: str) -> None:
    """Several names are fused into one layer."""
    spec.weight = np.concatenate([weights[f"{name}.weight"] for name in names])
    if f"{names[0]}.bias" in weights:
        spec.bias = np.concatenate([weights[f"{name}.bias"] for name in names])


def _norm(spec: Any, weights: Weights, name: str) -> None:
    spec.gamma = weights[f"{name}.weight"]
    if f"{name}.bias" in weights:
        spec.beta = weights[f"{name}.bias"]


def _bert(config: dict[str, Any], weights: Weights, tokens: list[str]) -> Any:
    encoder = transformer_spec.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=common_spec.Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=common_spec.EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    for table, name in zip(encoder.embeddings, ("word", "token_type"), strict=True):
        table.weight = weights[f"embeddings.{name}_embeddings.weight"]
    # RoBERTa counts positions from after its padding token.
    first = config["pad_token_id"] + 1 if config["model_type"] == "roberta" else 0
    encoder.position_encodings.encodings = weights["embeddings.position_embeddings.weight"][first:]
    _norm(encoder.layernorm_embedding, weights, "embeddings.LayerNorm")
    for index, layer in enumerate(encoder.layer):
        at, attention = f"encoder.layer.{index}", layer.self_attention
        _linear(attention.linear[0], weights, *(f"{at}.attention.self.{x}" for x in ("query", "key", "value")))
        _linear(attention.linear[1], weights, f"{at}.attention.output.dense")
        _norm(attention.layer_norm, weights, f"{at}.attention.output.LayerNorm")
        _linear(layer.ffn.linear_0, weights, f"{at}.intermediate.dense")
        _linear(layer.ffn.linear_1, weights, f"{at}.output.dense")
        _norm(layer.ffn.layer_norm, weights, f"{at}.output.LayerNorm")
    spec = transformer_spec.TransformerEncoderModelSpec(encoder)
    spec.register_vocabulary(tokens)
    spec.config.unk_token = "[UNK]" if "[UNK]" in tokens else "<unk>"
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    return spec


def _t5(config: dict[str, Any], weights: Weights, tokens: list[str]) -> Any:
    spec = transformer_spec.TransformerSpec.from_config(
        (config["num_layers"], config["num_decoder_layers"]),
        config["num_heads"],
        pre_norm=True,
        activation=common_spec.Activation.GELUTanh,
        ffn_glu=True,
        relative_attention_bias=True,
        rms_norm=True,
    )
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = weights["shared.weight"]
    for side in ("encoder", "decoder"):
        stack = getattr(spec, side)
        stack.scale_embeddings = False
        _norm(stack.layer_norm, weights, f"{side}.final_layer_norm")
        bias = weights[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        for index, layer in enumerate(stack.layer):
            at = f"{side}.block.{index}.layer"
            _t5_attention(layer.self_attention, weights, f"{at}.0", "SelfAttention", ("qkv", "o"))
            layer.self_attention.relative_attention_bias = bias
            layer.self_attention.relative_attention_max_distance = np.int32(
                config.get("relative_attention_max_distance", 128)
            )
            if side == "decoder":
                _t5_attention(layer.attention, weights, f"{at}.1", "EncDecAttention", ("q", "kv", "o"))
            ffn = f"{at}.{2 if side == 'decoder' else 1}"
            _linear(layer.ffn.linear_0, weights, f"{ffn}.DenseReluDense.wi_0")
            _linear(layer.ffn.linear_0_noact, weights, f"{ffn}.DenseReluDense.wi_1")
            _linear(layer.ffn.linear_1, weights, f"{ffn}.DenseReluDense.wo")
            _norm(layer.ffn.layer_norm, weights, f"{ffn}.layer_norm")
    _linear(spec.decoder.projection, weights, "lm_head")
    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    spec.config.bos_token = spec.config.decoder_start_token = "<pad>"
    return spec


def _t5_attention(spec: Any, weights: Weights, at: str, kind: str, fused: tuple[str, ...]) -> None:
    spec.queries_scale = 1.0
    _norm(spec.layer_norm, weights, f"{at}.layer_norm")
    for linear, letters in zip(spec.linear, fused, strict=True):
        _linear(linear, weights, *(f"{at}.{kind}.{letter}" for letter in letters))


_SPECS: dict[str, Callable[[dict[str, Any], Weights, list[str]], Any]] = {"bert": _bert, "roberta": _bert, "t5": _t5}

if __name__ == "__main__":
    try:
        convert(sys.argv[1], sys.argv[2], *map(Path, sys.argv[3:]))
    except Exception as error:
        print(f"{type(error).__name__}: {error}")
        sys.exit(1)
