"""Commands that build and install, with nothing of this environment in theirs."""

import os
import subprocess
import sys

UV = [sys.executable, "-m", "uv", "--quiet"]


def call(*command, cwd, input=None):
    outside = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=outside, input=input, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
