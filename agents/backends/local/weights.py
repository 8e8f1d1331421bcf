"""Finds a model's converted weights, fetching them on first use."""

import subprocess
import sys
from pathlib import Path

import structlog

from factmill.agents.core.cache_dir import cached_folder
from factmill.schemas import SetupError

log = structlog.get_logger()


def model_folder(name: str) -> Path:
    """`name` is a model on huggingface.co, or a folder that holds the same files."""

    def fill(target: Path) -> None:
        log.warning("fetching and converting a model, which happens once", model=name)
        # Its own process: the float32 weights would set the worker's peak memory for good.
        command = [sys.executable, "-m", "factmill.agents.backends.local.convert", name, str(target)]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        if done.returncode:
            raise SetupError(
                f"The model {name} could not be loaded: {done.stdout.strip()[-500:]}\n"
                "Check that huggingface.co (or HF_ENDPOINT) can be reached, or copy the cache from another machine."
            )

    return cached_folder(f"models-1/{name.strip('/').replace('/', '--')}", fill)
