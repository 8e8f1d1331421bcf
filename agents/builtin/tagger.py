"""Finds names in sentences."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import ctranslate2
import numpy as np
from tokenizers import Tokenizer

from factmill.agents.builtin.weights import model_folder

MODEL = "dslim/bert-base-NER"


@dataclass(frozen=True, slots=True)
class Name:
    start: int
    end: int
    label: str


class Tagger:
    def __init__(self) -> None:
        folder = model_folder(MODEL)
        self._encoder = ctranslate2.Encoder(str(folder), compute_type="int8")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(512)
        self._head = dict(np.load(folder / "head.npz"))
        self._labels = json.loads((folder / "source.json").read_text())["id2label"]

    def names(self, sentences: Sequence[str]) -> list[list[Name]]:
        return [self._names(sentence) for sentence in sentences]

    def _names(self, sentence: str) -> list[Name]:
        encoding = self._tokenizer.encode(sentence)
        hidden = np.array(self._encoder.forward_batch([encoding.tokens]).last_hidden_state)[0]
        best = (hidden @ self._head["weight"].T + self._head["bias"]).argmax(-1)
        found: list[Name] = []
        inside = False
        for token, (start, end), index in zip(encoding.tokens, encoding.offsets, best, strict=True):
            position, _, label = self._labels[str(index)].partition("-")
            if inside and (token.startswith("##") or (position == "I" and label == found[-1].label)):
                found[-1] = Name(found[-1].start, end, found[-1].label)
            elif inside := bool(label) and end > start and not token.startswith("##"):
                found.append(Name(start, end, label))
        return found
