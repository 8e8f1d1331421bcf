import json

import numpy as np
import pytest

from factmill.agents.backends.local.embedder import LocalEmbedder
from factmill.agents.backends.local.encoders import Encoder, load_tokenizer
from factmill.agents.backends.local.models import LocalModels
from factmill.agents.backends.local.unigram import Unigram
from factmill.agents.backends.local.weights import model_folder

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TEXTS = [
    "",
    "Ines's ﬁancé  doesn't live in\tGraz (since 2019-03-01)…",
    "Donaudampfschifffahrtsgesellschaftskapitän",
    "Я живу в Москве. أسكن في القاهرة 🐝🐝",
    "𓀀𓀀 x𓀀\0",
    "我住在北京。" * 500,
    "te na da re le ar 整慮慤敲敬牡",
    "bee " * 500,
]


@pytest.mark.parametrize("model", [MULTILINGUAL, "google/flan-t5-base"])
def test_unigram_cuts_as_the_library_does(model):
    folder = model_folder(model)
    ours, theirs = Unigram(json.loads((folder / "tokenizer.json").read_bytes()), 128), load_tokenizer(folder, 128)
    assert [ours.ids(text) for text in TEXTS] == [theirs.encode(text).ids for text in TEXTS]


def test_a_rows_states_do_not_depend_on_its_batch():
    encoder = Encoder(model_folder("sentence-transformers/all-MiniLM-L6-v2"))
    rows = [[*range(2000 + length, 2000 + 2 * length)] for length in (*range(2, 19), 40)]
    for row, states in zip(rows, encoder.states(rows), strict=True):
        assert len(states) == len(row) and np.array_equal(states, encoder.states([row])[0])


async def test_a_process_embeds_a_text_once_and_nobody_can_change_its_vector(local_models):
    [first] = await LocalEmbedder(local_models, MULTILINGUAL).embed(["Ines keeps bees."])
    [second] = await LocalEmbedder(LocalModels(), MULTILINGUAL).embed(["Ines keeps bees."])
    assert first is second and np.abs(first).max() == 127
    with pytest.raises(ValueError, match="read-only"):
        first[0] = 0
