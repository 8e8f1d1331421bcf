"""A language model that answers every prompt of factmill's by rule."""

import asyncio
import importlib
import pkgutil

from tests.support import replies

# Each module there has `answer(prompt)`, which gives None for a prompt that is not its own.
_ANSWERERS = [
    importlib.import_module(f"{replies.__name__}.{module.name}").answer
    for module in pkgutil.iter_modules(replies.__path__)
]


def reply_to(prompt):
    return next(filter(None, (answer(prompt) for answer in _ANSWERERS)), "OK")


class FakeModel:
    """An LLMAdapter. A prompt that asks about a text with a word of `broken` gets rubbish; of `gates`, waits."""

    def __init__(self):
        self.prompts = []
        self.broken = set()
        self.gates = {}

    async def complete(self, prompt, **_):
        self.prompts.append(prompt)
        asked = " ".join(replies.extraction.texts(prompt)) or prompt
        for word, gate in list(self.gates.items()):
            if word in asked:
                await gate.wait()
        return "I would rather not." if any(word in asked for word in self.broken) else reply_to(prompt)

    def hold(self, word):
        self.gates[word] = asyncio.Event()
        return self.gates[word]

    @property
    def extracted(self):
        """The text of each fragment that was asked about, once for each time. Context does not count."""
        return [text for prompt in self.prompts for text in replies.extraction.texts(prompt)]
