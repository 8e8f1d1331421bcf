"""Puts all callers' texts through a model in shared batches, on all cores, and remembers the answers."""

import hashlib
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, NamedTuple, TypeVar

from factmill.agents.backends.local.cpu import THREADS
from factmill.agents.backends.local.jobs import giving_way

InputT = TypeVar("InputT", str, tuple[str, str])
AnswerT = TypeVar("AnswerT")

# A batch is closed at this many characters. A larger one is no cheaper for each, and keeps others waiting.
_FULL = 300


class _Question(NamedTuple, Generic[InputT, AnswerT]):
    key: bytes
    asked: InputT
    size: int
    answer: Future[AnswerT]


class Batches(Generic[InputT, AnswerT]):
    """Callers take turns text by text, so a short call passes through a long one. Any thread may call.

    The latest answers are kept by digest, so that no text is. Callers share them, and must not change them.
    """

    def __init__(self, model: Callable[[list[InputT]], Sequence[AnswerT]], remembered: int) -> None:
        self._model: Callable[[list[InputT]], Sequence[AnswerT]] = model
        self._remembered = remembered
        self._threads = ThreadPoolExecutor(THREADS, thread_name_prefix="model")
        self._lock = threading.Lock()
        self._calls: deque[deque[_Question[InputT, AnswerT]]] = deque()
        self._under_way: dict[bytes, Future[AnswerT]] = {}
        self._answers: OrderedDict[bytes, AnswerT] = OrderedDict()

    def ask(self, inputs: Sequence[InputT]) -> list[AnswerT]:
        """Blocks."""
        answers = self.start(inputs)
        if not any(isinstance(one, Future) for one in answers):
            return [one for one in answers if not isinstance(one, Future)]
        with giving_way():
            return [one.result() if isinstance(one, Future) else one for one in answers]

    def start(self, inputs: Sequence[InputT]) -> list[AnswerT | Future[AnswerT]]:
        """Does not block. An answer that is remembered comes as it is."""
        texts = [(one,) if isinstance(one, str) else one for one in inputs]
        # Text that cannot be encoded fails here, and not in a batch with other callers'.
        keys = [hashlib.blake2b(b"\xff".join(map(str.encode, parts)), digest_size=16).digest() for parts in texts]
        answers: list[AnswerT | Future[AnswerT]] = []
        call: list[_Question[InputT, AnswerT]] = []
        with self._lock:
            for key, asked, parts in zip(keys, inputs, texts, strict=True):
                if key in self._answers:
                    self._answers.move_to_end(key)
                    answers.append(self._answers[key])
                    continue
                if key not in self._under_way:
                    answer = self._under_way[key] = Future()
                    # Others may come to wait for it, so no caller can cancel it.
                    answer.set_running_or_notify_cancel()
                    call.append(_Question(key, asked, sum(map(len, parts)) + 1, answer))
                answers.append(self._under_way[key])
            if call:
                # Texts of like length run best together.
                self._calls.append(deque(sorted(call, key=lambda one: one.size)))
        for _ in call[:THREADS]:
            self._threads.submit(self._work)
        return answers

    def _work(self) -> None:
        while batch := self._take():
            try:
                answered = list(zip(batch, self._model([one.asked for one in batch]), strict=True))
            except BaseException as error:
                self._finish(batch, [])
                for question in batch:
                    question.answer.set_exception(error)
            else:
                self._finish(batch, answered)
                for question, answer in answered:
                    question.answer.set_result(answer)

    def _take(self) -> list[_Question[InputT, AnswerT]]:
        batch: list[_Question[InputT, AnswerT]] = []
        with self._lock:
            while self._calls and sum(one.size for one in batch) < _FULL:
                call = self._calls.popleft()
                batch.append(call.popleft())
                if call:
                    self._calls.append(call)
        return batch

    def _finish(
        self, batch: list[_Question[InputT, AnswerT]], answered: list[tuple[_Question[InputT, AnswerT], AnswerT]]
    ) -> None:
        with self._lock:
            for question in batch:
                del self._under_way[question.key]
            self._answers.update((question.key, answer) for question, answer in answered)
            while len(self._answers) > self._remembered:
                self._answers.popitem(last=False)
