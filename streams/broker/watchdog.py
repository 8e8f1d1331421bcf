"""Runs a command for as long as standard input stays open: `watchdog.py FOLDER_TO_DELETE COMMAND...`.

The parent holds the other end of the pipe, and the system closes it however the parent dies, `kill -9` included.
This runs as a script and imports nothing of factmill.
"""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import threading

_GRACE_SECONDS = 8
_PR_SET_PDEATHSIG = 1


def _die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def main(throwaway: str, *command: str) -> int:
    child = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, preexec_fn=_die_with_parent if sys.platform == "linux" else None
    )

    def end_child_when_parent_goes() -> None:
        os.read(0, 1)
        child.terminate()
        try:
            child.wait(0 if throwaway else _GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()

    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    threading.Thread(target=end_child_when_parent_goes, daemon=True).start()
    status = child.wait()
    if throwaway:
        shutil.rmtree(throwaway, ignore_errors=True)
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
