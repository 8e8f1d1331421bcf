"""Finds a model's converted weights, fetching them on first use."""

import hashlib
import subprocess
import sys
from pathlib import Path

import structlog

from factmill.agents.core.cache_dir import cached_folder
from factmill.schemas import SetupError

log = structlog.get_logger()

# The commit of each model that factmill chooses itself. They are part of the fingerprints of what the models produce.
REVISIONS = {
    "cross-encoder/nli-MiniLM2-L6-H768": "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "dslim/bert-base-NER": "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc",
    "google/flan-t5-base": "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
TUNING = Path(__file__).with_name("changes.safetensors")


def model_folder(name: str, tuning: Path | None = None) -> Path:
    """`name` is a model on huggingface.co, or a folder that holds the same files. A `tuning` is merged into it."""
    revision = REVISIONS.get(name)

    def fill(target: Path) -> None:
        log.warning("fetching and converting a model, which happens once", model=name)
        # Its own process: the float32 weights would set the worker's peak memory for good.
        arguments = [name, revision or "main", str(target), *([str(tuning)] if tuning else [])]
        command = [sys.executable, "-m", "factmill.agents.backends.local.convert", *arguments]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        if done.returncode:
            raise SetupError(
                f"The model {name} could not be loaded: {done.stdout.strip()[-500:]}\n"
                "Check that huggingface.co (or HF_ENDPOINT) can be reached, or copy the cache from another machine."
            )

    variant = (f"@{revision[:12]}" if revision else "") + (f"+{version_of(tuning)}" if tuning else "")
    return cached_folder(f"models-1/{name.strip('/').replace('/', '--')}{variant}", fill)


def version_of(tuning: Path) -> str:
    return hashlib.sha256(tuning.read_bytes()).hexdigest()[:12]
