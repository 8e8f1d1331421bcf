"""Makes entry points visible as if their package were installed."""

import uuid


def install_plugin(monkeypatch, folder, group, name, target):
    """`target` is `module:attribute`. Returns the folder, for the `PYTHONPATH` of a child process."""
    package = f"plugin_{uuid.uuid4().hex[:8]}"
    metadata = folder / f"{package}-1.0.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(f"[{group}]\n{name} = {target}\n")
    monkeypatch.syspath_prepend(folder)
    return folder
