"""Tunes the model with which `builtin` tells a change from a further fact, on examples/ and frames.txt.

It needs the `fit` extra, and about 20 minutes of one core. outdated.txt and standing.txt are only scored.
"""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import save_file
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from benchmarks.changes.pairs import Example, filled, lines, written

MODEL, REVISION = "cross-encoder/nli-MiniLM2-L6-H768", "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d"

# In the order of `changes.Chances`, each with the row of the model's own head that it starts from.
_LABELS = {"N": 2, "R": 0, "E": 0, "F": 1}
_RANK, _SCALE, _RATE, _BATCH = 8, 2, 1e-3, 16
# How often each frame is filled.
_ROUNDS = 12


def examples() -> list[Example]:
    found = [*written("*"), *filled(_ROUNDS)]
    changes = [one for one in found if one.label != "N"]
    # Words of change about something else change nothing.
    crossed = random.sample(found, len(found) // 20)
    return found + [Example(one.earlier, random.choice(changes).later, "N") for one in crossed]


def varied(text: str) -> str:
    """Neither capitals nor a full stop may tell the label."""
    text = random.choice((text, text, text.lower(), text[0].upper() + text[1:]))
    return text.rstrip(".") + random.choice((".", ".", "")) if text[-1] != "!" else text


def batches(pairs: Sequence[Example]) -> list[list[Example]]:
    """Of about one length each, which spares padding."""
    ordered = sorted(pairs, key=lambda one: len(one.earlier) + len(one.later) + 12 * random.random())
    cut = [ordered[at : at + _BATCH] for at in range(0, len(ordered), _BATCH)]
    return random.sample(cut, len(cut))


class Tuning:
    def __init__(self) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(MODEL, revision=REVISION)
        base = AutoModelForSequenceClassification.from_pretrained(MODEL, revision=REVISION)
        self._head = torch.nn.Linear(base.config.hidden_size, len(_LABELS))
        self._head.weight.data = base.classifier.out_proj.weight.data[list(_LABELS.values())] / 2
        self._head.bias.data.zero_()
        base.classifier.out_proj = self._head
        layers = ["query", "key", "value", "dense"]
        self._model = get_peft_model(base, LoraConfig(r=_RANK, lora_alpha=_RANK * _SCALE, target_modules=layers))
        self._head.requires_grad_(True)

    def _logits(self, batch: Sequence[Example]) -> Any:
        later, earlier = [one.later for one in batch], [one.earlier for one in batch]
        return self._model(**self._tokenizer(later, earlier, padding=True, return_tensors="pt")).logits

    def fit(self, pairs: Sequence[Example], epochs: int) -> None:
        steps = [
            batch
            for _ in range(epochs)
            for batch in batches([Example(varied(one.earlier), varied(one.later), one.label) for one in pairs])
        ]
        tuned = [one for one in self._model.parameters() if one.requires_grad]
        optimizer = torch.optim.AdamW(tuned, _RATE)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda at: min((at + 1) / 20, 1 - at / len(steps)))
        self._model.train()
        for batch in steps:
            labels = torch.tensor([list(_LABELS).index(one.label) for one in batch])
            torch.nn.functional.cross_entropy(self._logits(batch), labels).backward()
            torch.nn.utils.clip_grad_norm_(tuned, 1)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        self._model.eval()

    @torch.no_grad()
    def changed(self, name: str) -> Any:
        """For each pair of a file, the chance that the later turn replaces or ends the earlier."""
        pairs = [Example(earlier, later, "") for earlier, later in lines(f"{name}.txt")]
        return torch.cat([self._logits(batch).softmax(-1)[:, 1:3].sum(-1) for batch in batches(pairs)])

    def save(self, path: Path) -> None:
        """A layer gains the product of its `up` and `down`. The head is stored whole."""
        stored = {f"classifier.out_proj.{name}": value for name, value in self._head.named_parameters()}
        for name, layer in self._model.base_model.model.named_modules():
            if hasattr(layer, "lora_A"):
                at = name.removeprefix("roberta.")
                stored[f"{at}.weight.up"] = layer.lora_B["default"].weight * _SCALE
                stored[f"{at}.weight.down"] = layer.lora_A["default"].weight
        save_file({name: value.detach().half() for name, value in stored.items()}, path)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.changes.fit", description=__doc__)
    parser.add_argument("--write", type=Path, metavar="FILE", help="where to save the tuning")
    parser.add_argument("--epochs", type=int, default=3)
    arguments = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)
    tuning = Tuning()
    tuning.fit(examples(), arguments.epochs)
    if arguments.write:
        tuning.save(arguments.write)
    outdated, standing = tuning.changed("outdated"), tuning.changed("standing")
    for least in (0.5, 0.8, 0.9, 0.95):
        found, wrong = int((outdated >= least).sum()), int((standing >= least).sum())
        print(f"from {least}: {found} of {len(outdated)} outdated, {wrong} of {len(standing)} standing")


if __name__ == "__main__":
    main()
