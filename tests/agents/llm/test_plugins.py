import shlex
import sys
import tomllib
from pathlib import Path

import pytest
from pydantic import ValidationError

from factmill.agents.llm import Gateway
from factmill.agents.llm.options import ModelOptions
from factmill.schemas import SetupError
from tests.support.outputs import values
from tests.support.plugins import install_plugin

EXAMPLE = Path(__file__).parents[3] / "examples/command_provider"
GROUP = "factmill.providers"
REPLY = '{"entities": [{"name": "Ines", "type": "Person"}]}'


async def test_the_example_package_supplies_a_provider(runner, monkeypatch, tmp_path):
    [(name, target)] = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"][GROUP].items()
    install_plugin(monkeypatch, tmp_path, GROUP, name, target)
    monkeypatch.syspath_prepend(EXAMPLE)
    program = f"import sys; print({REPLY!r} if 'Ines keeps bees' in sys.stdin.read() else '')"
    model = ModelOptions(model="command:" + shlex.join([sys.executable, "-S", "-c", program])).model
    runner.settings, runner.llm = runner.settings.model_copy(update={"model": model}), None

    async with runner:
        await runner.send("fragments", {"content": "Ines keeps bees."})
        [extraction] = await values(runner, "extractions")

    assert (extraction["entities"][0]["name"], extraction["provenance"]["model"]) == ("Ines", model)


def test_an_unknown_provider_is_refused_with_those_that_are_installed(monkeypatch, tmp_path):
    install_plugin(monkeypatch, tmp_path, GROUP, "acme", "json:loads")
    with pytest.raises(ValidationError, match=r"ollama:NAME.*acme:NAME"):
        ModelOptions(model="bedrock:x")


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("no_such_module:Model", "cannot be loaded"),
        ("json:loads", "could not be set up"),
        ("builtins:repr", "gave a str"),
    ],
)
def test_a_broken_provider_is_a_set_up_fault(monkeypatch, tmp_path, target, cause):
    install_plugin(monkeypatch, tmp_path, GROUP, "acme", target)
    with pytest.raises(SetupError, match=cause):
        Gateway.build(ModelOptions(model="acme:x"))
