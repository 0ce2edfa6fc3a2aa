"""A Chat Completions server on a free loopback port. It prints the port.

It always answers B, and as a judge finds every criterion met. Offered tools, it makes seven
searches and then finishes. An argument is the seconds that each answer takes.
"""

import asyncio
import json
import resource
import socket
import sys

from aiohttp import web


def completion(content: str | None, **more: object) -> bytes:
    message = {"role": "assistant", "content": content, **more}
    choices = [{"index": 0, "finish_reason": "tool_calls" if more else "stop", "message": message}]
    usage = {"prompt_tokens": 230, "completion_tokens": 14, "total_tokens": 244}
    named = {"id": "chatcmpl-mock", "object": "chat.completion", "created": 0, "model": "mock"}
    return json.dumps(named | {"choices": choices, "usage": usage}).encode()


ANSWER = completion("The history and findings fit the second option best.\nANSWER: B")
VERDICT = completion('{"explanation": "The answer covers this point.", "criteria_met": true}')
LATENCY = float(sys.argv[1]) if sys.argv[1:] else 0
calls = 0


def searching(turn: int) -> bytes:
    arguments = {"resource_type": "Observation", "query": f"patient=p&code=L{turn}"}
    function = {"name": "search", "arguments": json.dumps(arguments)}
    return completion(
        None, tool_calls=[{"id": f"c{turn}", "type": "function", "function": function}]
    )


TURNS = [*map(searching, range(7)), completion("FINISH([4])")]


async def complete(request: web.Request) -> web.Response:
    global calls
    sent = await request.read()
    calls += 1
    if LATENCY:
        await asyncio.sleep(LATENCY)
    body = VERDICT if b"criteria_met" in sent else ANSWER
    body = TURNS[sent.count(b'"tool_call_id"')] if b'"tools"' in sent else body
    return web.Response(body=body, content_type="application/json")


async def count(request: web.Request) -> web.Response:
    return web.json_response(calls)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
    listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
    print(listener.getsockname()[1], flush=True)
    app = web.Application()
    app.add_routes([web.post("/v1/chat/completions", complete), web.get("/calls", count)])
    web.run_app(app, sock=listener, print=None, access_log=None, backlog=4096)
