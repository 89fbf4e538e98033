"""A scripted model on loopback that speaks the Responses, Messages and Chat Completions APIs.

Each request takes the next step of the script. Once the script runs out, the model says "Done."
"""

import json
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Say:
    """Reply in prose. Reporting 900,000 input tokens makes Codex compact before its next turn."""

    text: str
    input_tokens: int = 10


@dataclass(frozen=True)
class Shell:
    """Run a shell command."""

    command: str


@dataclass(frozen=True)
class Tool:
    """Call a tool of an MCP server or, with `server=None`, one of the agent's own."""

    name: str
    arguments: dict = field(default_factory=dict)
    server: str | None = "talaria"
    # For those of Codex's own tools that are in a group.
    namespace: str | None = None


@dataclass(frozen=True)
class Structured:
    """Answer a request for structured output."""

    value: object


@dataclass(frozen=True)
class Refuse:
    """Answer with an HTTP error."""

    status: int
    message: str = "refused"


# Codex has tools called from JavaScript for the models that it knows, and directly for others.
CODE_MODE_MODEL = "gpt-6.2-sol"
FUNCTION_CALL_MODEL = "mock-model"


class MockModel(ThreadingHTTPServer):
    """Serves inside a `with` block. `requests` holds the JSON body of every model request."""

    def __init__(self, steps=(), port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.steps = iter(steps)
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = _APIS.get(self.path.partition("?")[0])
        if answer is None:
            return self._send(404, {"error": {"message": "no such route"}})
        request = json.loads(body)
        self.server.requests.append(request)
        step = next(self.server.steps, Say("Done."))
        if isinstance(step, Refuse):
            return self._send(step.status, {"error": {"type": "error", "message": step.message}})
        return self._send(200, answer(step, request))

    def _send(self, status, answer):
        if isinstance(answer, dict):
            kind, text = "application/json", json.dumps(answer)
        else:
            kind = "text/event-stream"
            text = "".join(
                f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n"
                for name, data in answer
            )
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:20]}"


def _prose(step):
    return json.dumps(step.value) if isinstance(step, Structured) else step.text


def _responses(step, request):
    if isinstance(step, Shell):
        step = Tool("exec_command", {"cmd": step.command}, server=None)
    if not isinstance(step, Tool):
        content = [{"type": "output_text", "text": _prose(step)}]
        item = {"type": "message", "role": "assistant", "id": _new_id("msg"), "content": content}
    elif request["model"] == CODE_MODE_MODEL:
        script = f"text(await tools.{_full_name(step)}({json.dumps(step.arguments)}))"
        item = {"type": "custom_tool_call", "call_id": _new_id("call")}
        item |= {"name": "exec", "input": script}
    else:
        item = {"type": "function_call", "call_id": _new_id("call")}
        item |= {"name": step.name, "arguments": json.dumps(step.arguments)}
        if step.namespace or step.server:
            item["namespace"] = step.namespace or f"mcp__{step.server}"
    tokens = step.input_tokens if isinstance(step, Say) else 10
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    response = {"id": _new_id("resp")}
    return [
        ("response.created", {"response": response}),
        ("response.output_item.done", {"item": item}),
        ("response.completed", {"response": {**response, "usage": usage}}),
    ]


def _messages(step, request):
    if isinstance(step, Shell):
        step = Tool("Bash", {"command": step.command}, server=None)
    elif isinstance(step, Structured):
        step = Tool("StructuredOutput", step.value, server=None)
    if isinstance(step, Tool):
        block = {"type": "tool_use", "id": _new_id("toolu"), "name": _full_name(step), "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
    reason = "tool_use" if isinstance(step, Tool) else "end_turn"
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "content": []}
    message |= {"model": request["model"], "usage": {"input_tokens": 10, "output_tokens": 0}}
    return [
        ("message_start", {"message": message}),
        ("content_block_start", {"index": 0, "content_block": block}),
        ("content_block_delta", {"index": 0, "delta": delta}),
        ("content_block_stop", {"index": 0}),
        ("message_delta", {"delta": {"stop_reason": reason}, "usage": {"output_tokens": 1}}),
        ("message_stop", {}),
    ]


def _chat(step, request):
    message = {"role": "assistant", "content": _prose(step)}
    return {
        "id": _new_id("chat"),
        "object": "chat.completion",
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": 11},
    }


def _full_name(tool):
    return f"mcp__{tool.server}__{tool.name}" if tool.server else tool.name


_APIS = {"/v1/responses": _responses, "/v1/messages": _messages, "/v1/chat/completions": _chat}
