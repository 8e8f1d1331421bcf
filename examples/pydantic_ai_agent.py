"""A pydantic-ai agent with a memory. It reads the user's lines from standard input.

pip install clients/python 'pydantic-ai-slim[openai]'
FACTMILL_KEY=... OPENAI_API_KEY=... python examples/pydantic_ai_agent.py marta
"""

import asyncio
import os
import sys
import uuid
from dataclasses import dataclass

from factmill_client import AsyncFactmill
from pydantic_ai import Agent, RunContext


@dataclass
class User:
    """The group comes from the application, and never from the model."""

    memory: AsyncFactmill
    group: str


agent = Agent(f"openai-chat:{os.getenv('CHAT_MODEL', 'gpt-5-mini')}", deps_type=User)


@agent.instructions
async def profile(run: RunContext[User]) -> str:
    known = await run.deps.memory.profile(run.deps.group)
    return f"What is known of the user:\n{known.context or 'Nothing yet.'}"


@agent.tool
async def recall(run: RunContext[User], question: str) -> str:
    """Searches what the user has said in earlier conversations."""
    found = await run.deps.memory.search(run.deps.group, question)
    return found.context or "Nothing is known of that."


async def main(group: str) -> None:
    conversation, history = uuid.uuid4().hex, None
    async with AsyncFactmill() as memory:
        while line := await asyncio.to_thread(sys.stdin.readline):
            if said := line.strip():
                result = await agent.run(said, deps=User(memory, group), message_history=history)
                history = result.all_messages()
                print(result.output, flush=True)
                turns = [{"role": "user", "content": said}, {"role": "assistant", "content": result.output}]
                await memory.add(group, [turn | {"conversation_id": conversation} for turn in turns], wait=False)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
