import argparse
import signal
import sys
import tempfile
from pathlib import Path

from benchmarks import speed
from benchmarks.rig.stub_model import StubModel
from benchmarks.rig.workers import Checkout
from benchmarks.speed.bench import Bench
from benchmarks.speed.measures import MEASURES
from factmill.streams.broker import EmbeddedBroker
from factmill.streams.monitoring.logs import configure_logging


def main() -> int:
    parser = argparse.ArgumentParser(description=speed.__doc__)
    parser.add_argument("--only", nargs="+", choices=list(MEASURES), default=list(MEASURES))
    parser.add_argument("--scale", type=float, default=1, help="shrinks the longer measures")
    parser.add_argument("--other", type=Checkout.at, help="a checkout after `make install`, to compare receipts with")
    given, missed = parser.parse_args(), 0
    configure_logging("error")
    # So that the workers are stopped on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        tempfile.TemporaryDirectory(prefix="factmill-bench-") as folder,
        EmbeddedBroker(Path(folder, "kafka")) as broker,
        StubModel() as model,
    ):
        bench = Bench(broker.address, model, Path(folder), given.scale, given.other)
        for row in (row for name in given.only for row in MEASURES[name](bench)):
            target = f">= {row.at_least:g}" if row.at_least else f"<= {row.at_most:g}" if row.at_most else ""
            print(
                f"{row.name:56} {row.value:7.3f}  {target:9} {'' if row.holds else 'MISSED':7} {row.detail}", flush=True
            )
            missed += not row.holds
    return 1 if missed else 0


sys.exit(main())
