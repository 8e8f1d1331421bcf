"""Each example shows its model what is remembered, and remembers the conversation."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.installing import call
from tests.support.model_server import ModelServer, Raw

pytestmark = pytest.mark.kafka

EXAMPLES = Path(__file__).parents[3] / "examples"


def echo(asked):
    """Uses the tool if there is one, and then repeats what it was told by anyone but the user."""
    messages = asked.body["messages"]
    message = {"content": "Noted. " + json.dumps([one["content"] for one in messages if one["role"] != "user"])}
    if asked.body.get("tools") and messages[-1]["role"] == "user":
        function = {"name": "recall", "arguments": json.dumps({"question": messages[-1]["content"]})}
        message = {"tool_calls": [{"id": "1", "type": "function", "function": function}]}
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
    return Raw(200, {"id": "1", "object": "chat.completion", "created": 1, "model": "fake", "choices": [choice]})


@pytest.fixture(params=["pydantic_ai_agent.py", "langgraph_memory.py", "chat_loop.mts"])
def command(request):
    if request.param.endswith(".py"):
        return [sys.executable, EXAMPLES / request.param]
    project = request.getfixturevalue("node_project")
    tools, example = project.parent / "source/node_modules", shutil.copy(EXAMPLES / request.param, project)
    options = ["--strict", "--module", "nodenext", "--target", "es2022", "--skipLibCheck", "--types", "node"]
    call(tools / ".bin/tsc", *options, "--typeRoots", tools / "@types", example, cwd=project)
    return ["node", project / "chat_loop.mjs"]


async def test_it_recalls_and_remembers(api, group, command):
    group.add("Ann works at Orbel.")
    async with ModelServer(rule=echo) as llm:
        variables = {"FACTMILL_URL": api.url, "FACTMILL_KEY": api.key(group.id), "OPENAI_API_KEY": "none"}
        variables |= os.environ | {"OPENAI_BASE_URL": f"{llm.url}/v1"}
        lines = "Ann lives in Graz.\n\nWhere does Ann work?\n"
        done = await asyncio.to_thread(
            subprocess.run, [*command, group.id], input=lines, env=variables, capture_output=True, text=True
        )

    assert done.returncode == 0, done.stderr
    assert "[current] Ann works at Orbel" in done.stdout.splitlines()[1]
    # A group's records are done in order.
    group.add("The end.")
    roles = [fragment["role"] for fragment in group.get("/export")["fragments"]]
    assert roles == ["user", "user", "assistant", "user", "assistant", "user"]
    assert sorted(claim["object"] for claim in group.get("/claims", state="current")["items"]) == ["Graz", "Orbel"]
