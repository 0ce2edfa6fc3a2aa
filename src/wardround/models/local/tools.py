"""Tool calls for a model whose template has none: they are described in words, and a grammar holds
each reply to one call. Without this, such a template would drop the tools without a word."""

import json
from collections.abc import Sequence

from msgspec.structs import replace

from wardround.core.messages import Message, Reply, Tool, ToolCall, user
from wardround.core.records import Json

_HOW = 'Reply with one tool call, as {"name": ..., "arguments": {...}}. The tools are:'


def in_words(messages: Sequence[Message], tools: Sequence[Tool]) -> list[Message]:
    listed = "\n".join(
        f"{t.name}: {t.description} {json.dumps(t.parameters['properties'])}" for t in tools
    )
    own, *rest = messages if messages[0].role == "system" else [Message("system"), *messages]
    plain = [replace(own, content=(*own.content, f"{_HOW}\n{listed}")), *map(_plain, rest)]
    schema = {"anyOf": [_schema(tool) for tool in tools]}
    return [*plain[:-1], replace(plain[-1], reply_schema=schema)]


def as_call(reply: Reply, turn: int) -> Reply:
    try:
        said = json.loads(reply.text)
        call = ToolCall(f"call-{turn}", said["name"], json.dumps(said["arguments"]))
    except (ValueError, LookupError, TypeError, RecursionError):
        return reply
    sent = (reply.sent or {}) | {"tools": "described in the prompt, and held to a grammar"}
    return replace(reply, text="", calls=(call,), sent=sent)


def _plain(message: Message) -> Message:
    if message.role == "tool":
        return user(*message.content)
    calls = (f'{{"name": "{c.name}", "arguments": {c.arguments}}}' for c in message.calls)
    return Message(message.role, (*message.content, *calls))


def _schema(tool: Tool) -> Json:
    properties = {"name": {"const": tool.name}, "arguments": tool.parameters}
    return {"type": "object", "properties": properties, "required": list(properties)}
