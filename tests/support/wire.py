"""Chat replies as OpenAI, Anthropic and Ollama write them, whole or streamed."""

import json


def chat_reply(call, say):
    asked, said, model = len(call.prompt) // 4, len(say.text) // 4 + say.reasoning_tokens, call.body["model"]
    message = {"role": "assistant", "content": say.text}
    if call.path.endswith("/messages"):
        return message | {
            "id": "msg_1",
            "type": "message",
            "model": model,
            "content": [{"type": "text", "text": say.text}],
            "stop_reason": "max_tokens" if say.cut_off else "end_turn",
            "usage": {"input_tokens": asked, "output_tokens": said},
        }
    reason = "length" if say.cut_off else "stop"
    if call.path.endswith("/api/chat"):
        counts = {"prompt_eval_count": asked, "eval_count": said}
        return {"model": model, "message": message, "done": True, "done_reason": reason, **counts}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": asked,
            "completion_tokens": said,
            "total_tokens": asked + said,
            "completion_tokens_details": {"reasoning_tokens": say.reasoning_tokens},
        },
    }


def stream_events(call, say):
    """The content type, and the stream's events as they go over the wire."""
    whole, size = chat_reply(call, say), max(40, len(say.text) // 200)
    pieces = [say.text[at : at + size] for at in range(0, len(say.text), size)]
    if call.path.endswith("/api/chat"):
        lines = [{"model": whole["model"], "message": _said(piece), "done": False} for piece in pieces]
        return "application/x-ndjson", [json.dumps(line) + "\n" for line in (*lines, whole | {"message": _said("")})]
    if call.path.endswith("/messages"):
        events = _anthropic_events(whole, pieces)
        return "text/event-stream", [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]
    chunks = _openai_chunks(whole, pieces, call.body.get("stream_options", {}).get("include_usage"))
    return "text/event-stream", [*(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks), "data: [DONE]\n\n"]


def _said(text):
    return {"role": "assistant", "content": text}


def _anthropic_events(whole, pieces):
    usage = whole["usage"]
    start = whole | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": start}
    yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
    for piece in pieces:
        yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": piece}}
    yield {"type": "content_block_stop", "index": 0}
    counts = {"input_tokens": None, "output_tokens": usage["output_tokens"]}
    yield {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": counts}
    yield {"type": "message_stop"}


def _openai_chunks(whole, pieces, with_usage):
    chunk = whole | {"object": "chat.completion.chunk", "usage": None}
    for piece in ("", *pieces):
        yield chunk | {"choices": [{"index": 0, "delta": _said(piece), "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": whole["choices"][0]["finish_reason"]}]}
    if with_usage:
        yield chunk | {"choices": [], "usage": whole["usage"]}
