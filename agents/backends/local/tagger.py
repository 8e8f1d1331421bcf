"""Finds names in sentences."""

import hashlib
import json
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

import ctranslate2
import numpy as np
from tokenizers import Tokenizer

from factmill.agents.backends.local.weights import model_folder

MODEL = "dslim/bert-base-NER"

_REMEMBERED = 4096


@dataclass(frozen=True, slots=True)
class TaggedName:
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
        # A turn comes back as the context of the next few. Keyed by hash, so that no text is kept.
        self._recent: OrderedDict[bytes, list[TaggedName]] = OrderedDict()

    def names(self, sentences: Sequence[str]) -> list[list[TaggedName]]:
        """Each sentence runs alone: padding would let its neighbours move a close call."""
        found = []
        for sentence in sentences:
            key = hashlib.blake2b(sentence.encode(), digest_size=16).digest()
            self._recent[key] = self._recent.pop(key) if key in self._recent else self._names(sentence)
            found.append(list(self._recent[key]))
            if len(self._recent) > _REMEMBERED:
                self._recent.popitem(last=False)
        return found

    def _names(self, sentence: str) -> list[TaggedName]:
        encoding = self._tokenizer.encode(sentence)
        hidden = np.array(self._encoder.forward_batch([encoding.tokens]).last_hidden_state)[0]
        best = (hidden @ self._head["weight"].T + self._head["bias"]).argmax(-1)
        found: list[TaggedName] = []
        inside = False
        for token, (start, end), index in zip(encoding.tokens, encoding.offsets, best, strict=True):
            position, _, label = self._labels[str(index)].partition("-")
            if inside and (token.startswith("##") or (position == "I" and label == found[-1].label)):
                found[-1] = TaggedName(found[-1].start, end, found[-1].label)
            elif inside := bool(label) and end > start and not token.startswith("##"):
                found.append(TaggedName(start, end, label))
        return found
