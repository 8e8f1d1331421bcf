"""Runs fragments and facts through a real llama.cpp server, and checks how each one ends.

The default model is tiny and its answers are poor. That tests the checks, and says nothing of quality.
Exits with 0 if every record ends in one valid result or one dead letter, else with 1; with 2 if it cannot run.
"""

import argparse
import asyncio
import json
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import httpx

from factmill.agents.core.cache_dir import cached_folder
from factmill.schemas import DeadLetter, Extraction, FactAnswer, SetupError, Topic
from factmill.streams.config.settings import Settings
from factmill.streams.monitoring.logs import configure_logging
from factmill.streams.runners.direct import DirectRunner

EXAMPLES = Path(__file__).parent.parent / "examples"
REPOSITORY = "HuggingFaceTB/SmolLM2-360M-Instruct"
_START_SECONDS = 120
_HOLD_SECONDS = 300


def give_up(reason: str) -> NoReturn:
    print(reason, file=sys.stderr)
    raise SystemExit(2)


def write_gguf(folder: Path) -> None:
    """Downloads the default model, and writes it in llama.cpp's format with 8-bit weights."""
    import gguf
    import numpy as np
    import safetensors
    from huggingface_hub import hf_hub_download

    def fetch(name: str) -> bytes:
        return Path(hf_hub_download(REPOSITORY, name)).read_bytes()

    config, tokenizer = json.loads(fetch("config.json")), json.loads(fetch("tokenizer.json"))
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(folder / "model.gguf", "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(json.loads(fetch("tokenizer_config.json"))["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, stored in safetensors.deserialize(fetch("model.safetensors")):
        # NumPy has no bfloat16, which is the upper half of a float32.
        weights = (np.frombuffer(stored["data"], np.uint16).astype(np.uint32) << 16).view(np.float32)
        weights = weights.reshape(stored["shape"])
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring dimensions; the checkpoint pairs each head's two halves.
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, (".weight",)), gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def serving(program: str, model: Path, threads: int) -> Iterator[str]:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    options = {"--model": model, "--host": "127.0.0.1", "--port": port, "--ctx-size": 4096, "--threads": threads}
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        command = [program, *(str(word) for option in options.items() for word in option)]
        server = subprocess.Popen(command, stdout=log, stderr=subprocess.STDOUT)
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_ready(url):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    give_up(f"llama-server did not start:\n{log.read()[-2000:]}")
                time.sleep(0.5)
            yield url
        finally:
            server.kill()
            server.wait()


def _is_ready(url: str) -> bool:
    try:
        return httpx.get(f"{url}/health", trust_env=False).is_success
    except httpx.HTTPError:
        return False


async def run(settings: Settings, inputs: dict[Topic, list[bytes]]) -> dict[Topic, list[Any]]:
    async with DirectRunner(settings) as runner:
        for topic, records in inputs.items():
            for record in records:
                await runner.send(topic, record)
        assert runner.models.gateway
        tally, flowing_at = runner.models.gateway.tally, time.monotonic()
        while await runner.backlog():
            if not tally.hold:
                flowing_at = time.monotonic()
            elif time.monotonic() - flowing_at > _HOLD_SECONDS:
                give_up(f"Work is held: {tally.hold}")
            await asyncio.sleep(0.5)
        print(f"{tally.calls} calls, {tally.usage}")
        topics = (Topic.EXTRACTIONS, Topic.FACT_DATES, Topic.DEAD_LETTERS)
        return {topic: [published.value async for published in runner.read(topic)] for topic in topics}


def report(inputs: dict[Topic, list[bytes]], outputs: dict[Topic, list[Any]]) -> list[str]:
    """Prints how the records ended, and returns what is wrong."""
    extractions = [Extraction.model_validate(value) for value in outputs[Topic.EXTRACTIONS]]
    answers = [answer for answer in map(FactAnswer.model_validate, outputs[Topic.FACT_DATES]) if answer.status == "OK"]
    letters = [DeadLetter.model_validate(value) for value in outputs[Topic.DEAD_LETTERS]]
    faults = [
        f"a dead letter says {letter.error.message}" for letter in letters if letter.error.error_code == "INTERNAL"
    ]
    for topic, results in ((Topic.FRAGMENTS, extractions), (Topic.FACTS, answers)):
        codes = Counter(str(letter.error.error_code) for letter in letters if letter.source.topic.endswith(topic))
        print(f"{len(inputs[topic])} {topic}: {len(results)} results, dead letters {dict(codes)}")
        if len(results) + codes.total() != len(inputs[topic]):
            faults.append(f"the {topic} did not each end exactly once")
    items = [(found, item) for found in extractions for item in (*found.entities, *found.relations, *found.claims)]
    reasons = Counter(item.reason for found in extractions for item in found.rejected)
    print(f"{len(items)} items kept; rejected {dict(reasons)}")
    for found, item in items:
        if not item.evidence or any(found.content[span.start : span.end] != span.quote for span in item.evidence):
            faults.append(f"an item of {found.fragment_id} does not point at its words")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", default="llama-server", help="llama.cpp's server program")
    parser.add_argument("--gguf", type=Path, help=f"a model file; default {REPOSITORY}, converted once")
    parser.add_argument("--fragments", type=Path, default=EXAMPLES / "story.jsonl")
    parser.add_argument("--facts", type=Path, default=EXAMPLES / "facts.jsonl")
    parser.add_argument("--count", type=int, default=4, help="records taken from each file")
    parser.add_argument("--batch-size", type=int, default=2)
    parser.add_argument("--max-tokens", type=int, default=600)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    configure_logging("warning")
    # So that the server is stopped on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if not (program := shutil.which(arguments.server)):
        give_up("llama-server is not on PATH. Install llama.cpp, or give its path: make llama ARGS='--server PATH'")
    files = {Topic.FRAGMENTS: arguments.fragments, Topic.FACTS: arguments.facts}
    inputs = {topic: path.read_bytes().splitlines()[: arguments.count] for topic, path in files.items()}
    model = arguments.gguf or cached_folder("smollm2-360m-q8", write_gguf) / "model.gguf"
    with serving(program, model, arguments.threads) as url:
        settings = Settings(
            model=f"openai:{model.stem}",
            base_url=f"{url}/v1",
            batch_size=arguments.batch_size,
            max_tokens=arguments.max_tokens,
            concurrency=1,
            timeout_seconds=600,
            extraction_timeout=1800,
        )
        try:
            faults = report(inputs, asyncio.run(run(settings, inputs)))
        except SetupError as error:
            give_up(str(error))
    print("\n".join(faults) or "Every record ended in a valid result or a dead letter.")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
