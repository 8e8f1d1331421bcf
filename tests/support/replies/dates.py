"""Says that each fact of a dates prompt began in the first year that its text names."""

import json
import re


def answer(prompt):
    if "when it began and ended" not in prompt:
        return None
    asked = [json.loads(line) for line in prompt.split("\n") if line.startswith('{"n"')]
    return json.dumps({"facts": [{"n": fact["n"], "began": _year(fact["text"])} for fact in asked]})


def _year(text):
    return next(iter(re.findall(r"\b\d{4}\b", text)), "")
