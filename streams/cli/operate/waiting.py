"""Shows the workers getting through what a command has queued."""

from factmill.streams.cli.terminal import err
from factmill.streams.kafka.cluster import Cluster


async def wait_for_workers(cluster: Cluster) -> bool:
    """Returns whether the work is done. It is not, and stays queued, when no worker is running."""
    if not await cluster.has_workers():
        err.print("No worker is running; the work is queued for the next one.")
        return False
    with err.status("Waiting for the workers") as line:
        await cluster.catch_up(lambda left: line.update(f"Waiting for the workers: about {left:,} left"))
    return True
