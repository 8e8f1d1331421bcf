"""What a typed payload adds to building IR, against building it from the same blocks.

Given a folder, it uses every file there, and first checks each one's IR against the file itself.
"""

import argparse
import json
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from factmill.agents.documents import IrBuilder
from factmill.agents.documents.ir.builder import extract
from factmill.agents.documents.requests import build_ir
from factmill.schemas import AdapterDocumentPayload, DocumentIR, DocumentRequest, FactmillError
from factmill.schemas.decoding import decode, validate
from factmill.schemas.payloads import as_payload, own_id
from factmill.streams.files.documents import read_documents

TARGET = 0.10
# Each timing lasts about this long, so that the two sides take turns faster than the machine's load changes.
_SLICE_SECONDS = 0.005


def made_up() -> Iterator[AdapterDocumentPayload]:
    """One payload of each family, of a usual size."""
    words = "Buoy readings from the northern harbour rose by 12% over the winter season. " * 7
    sections = [{"title": f"Part {n}", "text": "\n\n".join([words] * 3)} for n in range(12)]
    arms = [{"label": f"Dose {n}", "description": words[:200]} for n in range(3)]
    advice = [{"text": words[:200], "grade": "B"}] * 8
    yield as_payload({"payload_type": "pubmed", "pmid": "1", "title": words[:80], "abstract": words * 3})
    yield as_payload({"payload_type": "pmc", "pmcid": "PMC1", "title": words[:80], "sections": sections})
    trial = {"nct_id": "NCT00000001", "summary": words, "arms": arms, "eligibility": words}
    yield as_payload({"payload_type": "clinical_document", "title": words[:80], **trial})
    yield as_payload({"payload_type": "nice_guideline", "uid": "NG1", "title": words[:80], "recommendations": advice})


def overhead(payload: AdapterDocumentPayload, rounds: int) -> tuple[float, float]:
    """The seconds for one untyped build, and the share that the typed one adds."""
    builder, outline = IrBuilder(), extract(payload)
    same: dict[str, Any] = {
        "doc_id": own_id(payload),
        "source": payload.payload_type,
        "uri": outline.uri,
        "language": outline.language,
        "blocks": outline.parts,
        "metadata": outline.metadata,
        "provenance": outline.provenance,
    }
    if builder.build(raw=payload) != builder.build(**same):
        sys.exit("the two builds differ, so their times cannot be compared")
    repeats = max(1, round(_SLICE_SECONDS / _seconds(lambda: builder.build(**same), 20)))
    timings = [
        (_seconds(lambda: builder.build(**same), repeats), _seconds(lambda: builder.build(raw=payload), repeats))
        for _ in range(rounds)
    ]
    return statistics.median(plain for plain, _ in timings), statistics.median(t / plain for plain, t in timings) - 1


def _seconds(build: Callable[[], object], repeats: int) -> float:
    start = time.thread_time()
    for _ in range(repeats):
        build()
    return (time.thread_time() - start) / repeats


def mismatches(path: Path, documents: list[DocumentIR]) -> Iterator[str]:
    """Reads the file again without factmill's readers, and compares sections, arms, MeSH terms and words."""
    blocks = [block for document in documents for block in document.blocks]
    if path.suffix == ".json" and "protocolSection" in (study := json.loads(path.read_bytes())):
        arms = study["protocolSection"].get("armsInterventionsModule", {}).get("armGroups", [])
        if [arm["label"] for arm in arms] != [block.meta["label"] for block in blocks if block.type == "arm"]:
            yield "arms"
    if path.suffix not in (".xml", ".nxml"):
        return
    root = ElementTree.parse(path).getroot()
    mesh = [term for document in documents for term in document.provenance.get("mesh_terms", [])]
    if [name.text for name in root.iterfind(".//MeshHeading/DescriptorName")] != mesh:
        yield "MeSH terms"
    titles = [_letters(title) for kind in ("sec", "section") for title in root.iterfind(f".//{{*}}{kind}/{{*}}title")]
    titles += [_letters(part.get("Label")) for part in root.iterfind(".//Abstract/AbstractText[@Label]")]
    headings = iter([_letters(block.text) for block in blocks if block.type == "heading"])
    if not all(title in headings for title in titles if title):
        yield "sections"
    paths = ("body//p", ".//abstract//p", ".//Abstract/AbstractText", ".//{*}paragraph", ".//{*}item", ".//{*}td")
    everything = _letters("".join(document.text for document in documents))
    runs = (text for found in paths for element in root.iterfind(found) for text in element.itertext())
    if not all(_letters(text) in everything for text in runs if not text.startswith("10.")):
        yield "words"


def _letters(text: str | ElementTree.Element) -> str:
    return re.sub(r"[^A-Za-z]", "", text if isinstance(text, str) else "".join(text.itertext()))


def checked(folder: Path, failures: list[str]) -> Iterator[AdapterDocumentPayload]:
    for path in sorted(path for path in folder.iterdir() if path.is_file()):
        try:
            requests = [validate(DocumentRequest, decode(record.value)) for record in read_documents(path)]
            documents = [build_ir(request, request.id or path.name, IrBuilder()) for request in requests]
            problems = [f"its {what} differ from the file's" for what in mismatches(path, documents)]
        except FactmillError as error:
            requests, documents, problems = [], [], [str(error)]
        count = sum(len(document.blocks) for document in documents)
        print(f"{path.name}: {len(documents)} documents, {count} blocks, {'; '.join(problems) or 'valid and true'}")
        failures += problems
        yield from (request.payload for request in requests if request.payload)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="documents; without it, made-up payloads")
    parser.add_argument("--rounds", type=int, default=100, help="pairs of timings for each payload")
    arguments = parser.parse_args()
    failures: list[str] = []
    payloads = list(checked(arguments.folder, failures) if arguments.folder else made_up())
    plain_total = added_total = worst = 0.0
    for payload in payloads:
        plain, added = overhead(payload, arguments.rounds)
        plain_total, added_total = plain_total + plain, added_total + plain * added
        worst = max(worst, added)
        print(f"{payload.payload_type:18} {own_id(payload) or '':38} {plain * 1e6:7.0f} µs {added:+6.1%}")
    share = added_total / plain_total if payloads else 0.0
    print(f"Typed dispatch adds {share:.1%} in all, and {worst:.1%} at worst; the target is at most {TARGET:.0%}.")
    return int(bool(failures) or share > TARGET)


if __name__ == "__main__":
    sys.exit(main())
