"""A provider in a package of its own: any program that reads a prompt on standard input and prints the reply.

pip install ./examples/command_provider
FACTMILL_MODEL='command:ollama run qwen3:8b' factmill check
"""

import asyncio
import shlex
from contextlib import suppress

from factmill import ChatModel, LLMConfig, LLMError, Misconfigured, Prompt, Reply, report_progress


class CommandModel(ChatModel):
    """factmill adds retries, limits and budgets, and cancels `chat` when the program falls silent."""

    reports_progress = True

    def __init__(self, config: LLMConfig) -> None:
        self._command = shlex.split(config.model)

    async def chat(self, prompt: Prompt, *, temperature: float, max_tokens: int, timeout_seconds: float) -> Reply:
        pipe = asyncio.subprocess.PIPE
        try:
            program = await asyncio.create_subprocess_exec(*self._command, stdin=pipe, stdout=pipe)
        except (FileNotFoundError, PermissionError) as error:
            raise Misconfigured(f"{self._command[0]} cannot be run", fix="Check FACTMILL_MODEL.") from error
        assert program.stdin
        assert program.stdout
        try:
            program.stdin.write(prompt.text.encode())
            program.stdin.close()
            reply = b""
            while piece := await program.stdout.read(4096):
                reply += piece
                report_progress(len(piece))
            if status := await program.wait():
                raise LLMError(f"{self._command[0]} exited with {status}")
            return Reply(reply.decode(errors="replace"))
        finally:
            with suppress(ProcessLookupError):
                program.kill()
            await program.wait()

    async def aclose(self) -> None:
        pass
