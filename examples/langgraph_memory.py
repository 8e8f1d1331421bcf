"""A LangGraph graph that recalls, answers and remembers. It reads the user's lines from standard input.

pip install clients/python langgraph openai
FACTMILL_KEY=... OPENAI_API_KEY=... python examples/langgraph_memory.py marta
"""

import os
import sys
import uuid
from dataclasses import dataclass

from factmill_client import Factmill
from langchain_core.messages import AIMessage, convert_to_openai_messages
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from openai import OpenAI


class State(MessagesState):
    recalled: str


@dataclass
class Context:
    memory: Factmill
    llm: OpenAI
    group: str
    conversation: str


def recall(state: State, runtime: Runtime[Context]) -> dict[str, object]:
    found = runtime.context.memory.search(runtime.context.group, state["messages"][-1].text)
    return {"recalled": found.context}


def answer(state: State, runtime: Runtime[Context]) -> dict[str, object]:
    system = {"role": "system", "content": f"What you remember of the user:\n{state['recalled'] or 'Nothing.'}"}
    messages = [system, *convert_to_openai_messages(state["messages"])]
    reply = runtime.context.llm.chat.completions.create(model=os.getenv("CHAT_MODEL", "gpt-5-mini"), messages=messages)
    return {"messages": [AIMessage(reply.choices[0].message.content)]}


def remember(state: State, runtime: Runtime[Context]) -> None:
    # With the messages' own ids, a step that is run again from a checkpoint doubles nothing.
    turns = [
        {
            "id": message.id,
            "role": message.type,
            "content": message.text,
            "conversation_id": runtime.context.conversation,
        }
        for message in state["messages"][-2:]
    ]
    runtime.context.memory.add(runtime.context.group, turns)


steps = StateGraph(State, context_schema=Context).add_sequence([recall, answer, remember]).add_edge(START, "recall")
graph = steps.compile(checkpointer=InMemorySaver())


def main(group: str) -> None:
    with Factmill() as memory:
        context = Context(memory, OpenAI(), group, conversation=uuid.uuid4().hex)
        thread = {"configurable": {"thread_id": context.conversation}}
        for said in filter(None, map(str.strip, sys.stdin)):
            state = graph.invoke({"messages": [("user", said)]}, thread, context=context)
            print(state["messages"][-1].text, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
