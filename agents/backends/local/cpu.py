"""How CTranslate2 is to use this machine."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from factmill.agents.core.cores import usable_cores

# For each model. One process could not feed more.
THREADS = min(8, usable_cores())


def model_options() -> dict[str, Any]:
    """Each batch has one core, and all share the weights. Cores that share a short batch mostly wait for each other."""
    # Left alone it stops at AVX2 outside its matrix products, which is a sixth slower. It reads this once.
    with suppress(OSError):
        if "avx512_vnni" in Path("/proc/cpuinfo").read_text(encoding="utf-8"):
            os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")
    return {"compute_type": "int8", "inter_threads": THREADS, "intra_threads": 1}
