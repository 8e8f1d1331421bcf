"""The real command, in a process of its own."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import contextmanager

from pydantic import SecretStr

COMMAND = [sys.executable, "-m", "factmill.streams.cli"]


def environment(settings):
    chosen = {name: getattr(settings, name) for name in settings.model_fields_set}
    return os.environ | {
        f"FACTMILL_{name.upper()}": value.get_secret_value() if isinstance(value, SecretStr) else str(value)
        for name, value in chosen.items()
        if value is not None
    }


async def factmill(settings, *arguments, expect=0):
    """Runs a command to its end, while the test's own event loop keeps serving."""
    done = await asyncio.to_thread(
        subprocess.run, [*COMMAND, *map(str, arguments)], env=environment(settings), capture_output=True, text=True
    )
    assert done.returncode == expect, done.stdout + done.stderr
    return done


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@contextmanager
def running(settings, *arguments, **options):
    with subprocess.Popen([*COMMAND, *map(str, arguments)], env=environment(settings), **options) as process:
        try:
            yield process
        finally:
            process.kill()
