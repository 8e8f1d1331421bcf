"""Finds each "KIND TARGET" in the chunks of a links prompt: "depends on store" links to the candidate `store`.

"probably" before it makes the confidence medium.
"""

import json
import re


def asked(prompt):
    """What the prompt offers; None if this is another kind of prompt."""
    if "links from one artifact" not in prompt:
        return None
    return next(json.loads(line) for line in prompt.split("\n") if line.startswith('{"artifact"'))


def answer(prompt):
    if not (offer := asked(prompt)):
        return None
    links = [
        {
            "source_id": offer["artifact"]["id"],
            "target_id": target["id"],
            "relationship": kind,
            "rationale": match[0],
            "supporting_chunks": [chunk["id"]],
            "confidence": 0.6 if match[1] else 0.9,
        }
        for chunk in offer["chunks"]
        for target in offer["candidates"]
        for kind in offer["kinds"]
        if (match := re.search(_statement(kind, target), chunk["text"]))
    ]
    return json.dumps({"relationships": links})


def _statement(kind, target):
    name = re.escape(target.get("title", target["id"]))
    return rf"(probably )?{re.escape(kind.replace('_', ' '))} (?:the )?{name}\b"
