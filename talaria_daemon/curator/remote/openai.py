"""The back end for OpenAI-compatible chat servers, such as Ollama and llama.cpp."""

import ipaddress
import urllib.request
from typing import Annotated
from urllib.parse import urlsplit

import aiohttp
import msgspec

from shomei_engine.errors import Unavailable
from talaria_daemon.curator.remote.exchange import Question, Reply, read_reply
from talaria_daemon.curator.remote.settings import CuratorSettings

# Stops a model that rambles, and leaves one that reasons first enough to finish.
_MAX_OUTPUT_TOKENS = 8192
_KEY_ADVICE = "Check curator.api_key_env or curator.api_key."
_ADVICE = {
    400: "Check that curator.model exists and supports JSON Schema output.",
    401: _KEY_ADVICE,
    403: _KEY_ADVICE,
    404: "Check curator.model, and curator.base_url, which usually ends in /v1.",
    429: "It is limiting requests, or the account is out of credit.",
}


class _Message(msgspec.Struct, frozen=True):
    content: str | None = None


class _Choice(msgspec.Struct, frozen=True):
    message: _Message


class _Usage(msgspec.Struct, frozen=True):
    total_tokens: int = 0


class _Completion(msgspec.Struct, frozen=True):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]
    usage: _Usage | None = None


async def ask_server(settings: CuratorSettings, question: Question) -> Reply:
    schema = msgspec.json.encode(question.schema).decode()
    body = {
        "model": settings.model,
        "messages": [
            # Local servers enforce the schema without showing it to the model.
            {"role": "system", "content": f"{question.instructions}\n\nJSON Schema: {schema}"},
            {"role": "user", "content": question.text},
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "answer", "strict": True, "schema": question.schema},
        },
        "max_completion_tokens": _MAX_OUTPUT_TOKENS,
    }
    completion = msgspec.json.decode(await _post(settings, body), type=_Completion)
    tokens = completion.usage.total_tokens if completion.usage else 0
    return Reply(completion.choices[0].message.content or "", tokens)


async def _post(settings: CuratorSettings, body: object) -> bytes:
    url = settings.base_url.rstrip("/") + "/chat/completions"
    headers = {"Authorization": f"Bearer {key}"} if (key := settings.key()) else {}
    try:
        async with (
            # Not `trust_env`, which would also take a password from ~/.netrc.
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout()) as session,
            session.post(
                url, json=body, headers=headers, allow_redirects=False, proxy=proxy_for(url)
            ) as response,
        ):
            if response.status != 200:
                raise _refusal(response.status)
            return await read_reply(response.content)
    except (aiohttp.ClientError, ValueError) as error:
        raise Unavailable(
            f"Could not talk to the curator's server ({type(error).__name__}). Check that it is "
            "running at curator.base_url."
        ) from None


def _refusal(status: int) -> Unavailable:
    advice = _ADVICE.get(status, "See its log.")
    if 300 <= status < 400:
        advice = "Redirects are not followed: set curator.base_url to the final address."
    return Unavailable(f"The curator's server answered HTTP {status}. {advice}")


def proxy_for(url: str) -> str | None:
    """The system's proxy for this address. Text meant for this machine never goes through one."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    if _is_this_machine(host) or urllib.request.proxy_bypass(host):
        return None
    return urllib.request.getproxies().get(parts.scheme)


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified
