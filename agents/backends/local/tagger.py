"""Finds names in sentences."""

import json
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding

from factmill.agents.backends.local.batching import Batches
from factmill.agents.backends.local.encoders import Encoder, load_tokenizer
from factmill.agents.backends.local.weights import model_folder

MODEL = "dslim/bert-base-NER"

_LONGEST = 512
# A turn comes back as the context of the next few.
_REMEMBERED = 4096


@dataclass(frozen=True, slots=True)
class TaggedName:
    start: int
    end: int
    label: str


class Tagger:
    def __init__(self) -> None:
        folder = model_folder(MODEL)
        self._encoder, self._tokenizer = Encoder(folder), load_tokenizer(folder, _LONGEST)
        self._head = dict(np.load(folder / "head.npz"))
        self._labels = json.loads((folder / "source.json").read_text())["id2label"]
        self._batches: Batches[str, list[TaggedName]] = Batches(self._tag, _REMEMBERED)

    def names(self, sentence: str) -> list[TaggedName]:
        return list(self._batches.ask([sentence])[0])

    def _tag(self, sentences: list[str]) -> list[list[TaggedName]]:
        encodings = [self._tokenizer.encode(sentence) for sentence in sentences]
        return list(map(self._names, encodings, self._encoder.states([one.ids for one in encodings])))

    def _names(self, encoding: Encoding, states: NDArray[np.float32]) -> list[TaggedName]:
        best = (np.einsum("ti,oi->to", states, self._head["weight"]) + self._head["bias"]).argmax(-1)
        found: list[TaggedName] = []
        inside = False
        for token, (start, end), index in zip(encoding.tokens, encoding.offsets, best, strict=True):
            position, _, label = self._labels[str(index)].partition("-")
            if inside and (token.startswith("##") or (position == "I" and label == found[-1].label)):
                found[-1] = TaggedName(found[-1].start, end, found[-1].label)
            elif inside := bool(label) and end > start and not token.startswith("##"):
                found.append(TaggedName(start, end, label))
        return found
