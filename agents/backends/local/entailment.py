"""Asks whether a text says something."""

import json
import sys
from collections.abc import Sequence

import ctranslate2
import numpy as np

from factmill.agents.backends.local.cpu import model_options
from factmill.agents.backends.local.jobs import giving_way
from factmill.agents.backends.local.unigram import Unigram
from factmill.agents.backends.local.weights import model_folder

MODEL = "google/flan-t5-base"

_QUESTION = "Premise: {}\n\nHypothesis: {}\n\nDoes the premise entail the hypothesis? Answer yes or no."
_HELPS = 'Text: "{}"\nQuestion: "{}"\nDoes the text help to answer the question? yes or no'
_LONGEST = 512
_BATCH = 16


class Entailment:
    def __init__(self) -> None:
        folder = model_folder(MODEL)
        self._model = ctranslate2.Translator(str(folder), **model_options())
        described = json.loads((folder / "tokenizer.json").read_bytes())
        self._tokenizer = Unigram(described, sys.maxsize)
        self._pieces: list[str] = [piece for piece, _ in described["model"]["vocab"]]

    def entails(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """For each premise and hypothesis, the probability that the first says the second."""
        return [chances[0] for chances in self.choose([_QUESTION.format(*pair) for pair in pairs], ("yes", "no"))]

    def helps(self, question: str, texts: Sequence[str]) -> list[float]:
        """For each text, the probability that it helps to answer the question."""
        return [chances[0] for chances in self.choose([_HELPS.format(text, question) for text in texts], ("yes", "no"))]

    def choose(self, questions: Sequence[str], options: Sequence[str]) -> list[list[float]]:
        """For each question, a probability for each option. Options must differ in their first token."""
        if not questions:
            return []
        first_tokens = [self._tokenizer.ids(option)[0] for option in options]
        rows = [self._tokens(question) for question in questions]
        with giving_way():
            results = self._model.translate_batch(
                rows,
                max_batch_size=_BATCH,
                beam_size=1,
                max_decoding_length=1,
                return_scores=True,
                return_logits_vocab=True,
            )
        logits = np.array([np.array(result.logits[0][0])[first_tokens] for result in results], dtype=np.float64)
        chances = np.exp(logits - logits.max(axis=1, keepdims=True))
        return [list(map(float, row)) for row in chances / chances.sum(axis=1, keepdims=True)]

    def pick(self, question: str, options: Sequence[str]) -> list[float]:
        """A probability for each option. Slower than `choose` only when two options start alike."""
        answers = [self._tokens(option)[:-1] for option in options]
        if len({tuple(answer[:1]) for answer in answers}) == len(options):
            return self.choose([question], options)[0]
        with giving_way():
            results = self._model.score_batch([self._tokens(question)] * len(options), answers, max_batch_size=_BATCH)
        chances = np.exp([sum(result.log_probs) for result in results])
        return [float(chance) for chance in chances / chances.sum()]

    def _tokens(self, question: str) -> list[str]:
        """A question that is too long loses its start, since what is asked stands at the end."""
        return [self._pieces[one] for one in self._tokenizer.ids(question)[-_LONGEST:]]
