import argparse
import gc
import signal
import sys
import tempfile
from dataclasses import asdict
from functools import partial
from pathlib import Path

from benchmarks import chaos
from benchmarks.chaos.checker import check, planted_faults
from benchmarks.chaos.faults import FULL, ON_A_CLUSTER, SHORT
from benchmarks.chaos.run import run
from factmill.streams.monitoring.logs import configure_logging


def main() -> int:
    parser = argparse.ArgumentParser(description=chaos.__doc__)
    parser.add_argument("--fragments", type=int, default=100_000)
    parser.add_argument("--brokers", type=int, choices=(1, 3), default=3)
    parser.add_argument("--groups", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--short", action="store_true", help="each kind of fault once")
    parser.add_argument("--faults", nargs="+", choices=SHORT + ON_A_CLUSTER, help="only these")
    parser.add_argument("--keep", type=Path, help="a new folder to keep the logs and the broker's data in")
    given = parser.parse_args()
    plan = SHORT if given.short else FULL
    if given.brokers > 1:
        plan = plan + ON_A_CLUSTER * (1 if given.short else 2)
    configure_logging("error")
    # So that the workers are stopped on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="factmill-chaos-") as scratch:
        done = run(
            given.keep or Path(scratch),
            fragments=given.fragments,
            groups=given.groups,
            plan=given.faults or plan,
            brokers=given.brokers,
            seed=given.seed,
            say=partial(print, flush=True),
        )
    # The collector would keep walking the million objects that the checks read.
    gc.disable()
    verdict, model = check(done.topics, done.replays), done.model
    print(f"\nrecords sent {done.sent:,}, of which in the topic {len(done.topics['fragments']):,}")
    for name, count in asdict(verdict).items():
        print(f"{name.replace('_', ' ')} {count}")
    print(
        f"calls answered {model['calls']:,}; fragments in them {model['fragments']:,}, repeated {model['repeated']:,}"
    )
    print(
        f"asked about twice: {model['repeated'] / (model['fragments'] - model['repeated']):.1%}, turns redone included"
    )
    print(f"model faults: 429 {model['rate_limited']:,}, 503 {model['unavailable']:,}, hung {model['hung']}")
    caught = {
        name: getattr(check(topics, done.replays), name) > getattr(verdict, name)
        for name, topics in planted_faults(done.topics, done.replays).items()
    }
    print(f"planted faults that the checker caught: {sum(caught.values())} of {len(caught)}")
    return 0 if verdict.passed and all(caught.values()) and done.sent == len(done.topics["fragments"]) else 1


sys.exit(main())
