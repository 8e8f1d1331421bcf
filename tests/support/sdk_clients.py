"""Sends a streaming request with a provider's official SDK. Each gives the reply's text, and its tokens in and out."""


async def _openai(base_url, body):
    from openai import AsyncOpenAI

    async with AsyncOpenAI(base_url=base_url, api_key="k") as client:
        *chunks, last = [chunk async for chunk in await client.chat.completions.create(**body)]
    text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
    return text, (last.usage.prompt_tokens, last.usage.completion_tokens)


async def _anthropic(base_url, body):
    from anthropic import AsyncAnthropic

    fields = {name: value for name, value in body.items() if name != "stream"}
    async with AsyncAnthropic(base_url=base_url, api_key="k") as client, client.messages.stream(**fields) as stream:
        message = await stream.get_final_message()
    return message.content[0].text, (message.usage.input_tokens, message.usage.output_tokens)


async def _ollama(base_url, body):
    from ollama import AsyncClient

    # The server has two switches against silent trimming that its SDK does not.
    fields = {name: value for name, value in body.items() if name not in ("truncate", "shift")}
    async with AsyncClient(base_url) as client:
        parts = [part async for part in await client.chat(**fields)]
    return "".join(part.message.content for part in parts), (parts[-1].prompt_eval_count, parts[-1].eval_count)


READ_WITH_SDK = {"openai": _openai, "anthropic": _anthropic, "ollama": _ollama}
