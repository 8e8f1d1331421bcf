"""Calls between two processes of one worker, in both directions.

Not with `multiprocessing` or a process pool: their calls block, go one way and cannot be cancelled. Messages are
pickles, which is safe since the socket has no address and only these two processes hold it.
"""

import asyncio
import inspect
import io
import itertools
import pickle
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Self

from factmill.streams.runtime.cancelling import cancel_and_wait

_LENGTH_BYTES = 4

Handlers = Mapping[str, Callable[..., Any]]


class Link:
    """Messages are taken up in the order in which they were sent, and only while `serve` runs."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._numbers = itertools.count()
        self._awaited: dict[int, asyncio.Future[Any]] = {}
        self._answering: dict[int, asyncio.Task[None]] = {}

    @classmethod
    async def over(cls, end: socket.socket) -> Self:
        return cls(*await asyncio.open_connection(sock=end))

    async def ask(self, name: str, *arguments: object) -> Any:
        """Raises what the handler raises, or ConnectionError. Cancelling this cancels the handler."""
        if self._writer.is_closing():
            raise ConnectionError("the worker's other process has ended")
        self._send("ask", number := next(self._numbers), name, arguments)
        self._awaited[number] = answer = asyncio.get_running_loop().create_future()
        try:
            return await answer
        except asyncio.CancelledError:
            self._send("cancel", number)
            raise
        finally:
            del self._awaited[number]

    def tell(self, name: str, *arguments: object) -> None:
        """For a handler that is no coroutine, and whose result is not needed."""
        self._send("tell", None, name, arguments)

    def close(self) -> None:
        self._writer.close()

    async def until_closed(self) -> None:
        with suppress(ConnectionError):
            await self._writer.wait_closed()

    async def serve(self, handlers: Handlers) -> None:
        """Returns when either side has closed the link, or ended."""
        try:
            while message := await self._receive():
                match message:
                    case "tell", _, name, arguments:
                        handlers[name](*arguments)
                    case "ask", number, name, arguments:
                        task = self._answering[number] = asyncio.create_task(
                            self._answer(number, handlers[name], arguments)
                        )
                        task.add_done_callback(lambda _, done=number: self._answering.pop(done))  # type: ignore[misc]
                    case "cancel", number if number in self._answering:
                        self._answering[number].cancel()
                    case "result", number, value if self._is_awaited(number):
                        self._awaited[number].set_result(value)
                    case "error", number, error if self._is_awaited(number):
                        self._awaited[number].set_exception(error)
        finally:
            self.close()
            for number in filter(self._is_awaited, self._awaited):
                self._awaited[number].set_exception(ConnectionError("the worker's other process has ended"))
            await cancel_and_wait(self._answering.values())

    def _is_awaited(self, number: int) -> bool:
        return number in self._awaited and not self._awaited[number].done()

    async def _answer(self, number: int, handler: Callable[..., Any], arguments: tuple[object, ...]) -> None:
        try:
            result = handler(*arguments)
            self._send("result", number, await result if inspect.isawaitable(result) else result)
        except Exception as error:
            try:
                self._send("error", number, error)
            except Exception:
                self._send("error", number, RuntimeError(f"{type(error).__name__} in the worker's other process"))

    def _send(self, *message: object) -> None:
        if not self._writer.is_closing():
            _Pickler(written := io.BytesIO()).dump(message)
            self._writer.write(written.tell().to_bytes(_LENGTH_BYTES) + written.getvalue())

    async def _receive(self) -> Any:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            length = int.from_bytes(await self._reader.readexactly(_LENGTH_BYTES))
            return pickle.loads(await self._reader.readexactly(length))


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        """Pickle would call an error's `__init__` with its `args`, which few of them take."""
        if isinstance(value, Exception):
            return _error, (type(value), value.args), vars(value)
        return NotImplemented


def _error(kind: type[Exception], arguments: tuple[object, ...]) -> Exception:
    error = kind.__new__(kind)
    error.args = arguments
    return error
