"""The MCP server: a stdio shim that hands each tool call to the daemon, as an agent."""

import anyio
import msgspec
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from shomei_engine.errors import Error
from talaria_daemon import __version__
from talaria_daemon.client import Client
from talaria_daemon.mcp_tools import INSTRUCTIONS, TOOLS, Tool


def serve(client: Client) -> None:
    """Until standard input ends. The daemon is left alone until a tool is called."""
    anyio.run(_serve, client)


async def _serve(client: Client) -> None:
    # One call at a time: to reach a socket with a long path, the client changes folder.
    turn = anyio.CapacityLimiter(1)

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_describe(*pair) for pair in TOOLS.items()])

    async def call_tool(
        _: ServerRequestContext[object], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        return await anyio.to_thread.run_sync(
            _call, client, call, limiter=turn, abandon_on_cancel=True
        )

    server: Server[object] = Server(
        "talaria",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def _describe(name: str, tool: type[Tool]) -> types.Tool:
    schema = msgspec.json.schema(tool)["$defs"][tool.__name__]
    del schema["title"]
    return types.Tool(
        name=name,
        description=" ".join(schema.pop("description").split()),
        input_schema=schema,
        # Without these, `codex exec` wants an approval that nobody is there to give.
        annotations=types.ToolAnnotations(
            read_only_hint=tool.read_only,
            destructive_hint=False,
            idempotent_hint=True,
            open_world_hint=False,
        ),
    )


def _call(client: Client, call: types.CallToolRequestParams) -> types.CallToolResult:
    if call.name not in TOOLS:
        return _result(f"There is no such tool. Use one of: {', '.join(TOOLS)}.", failed=True)
    # Some models send null for an argument that they mean to leave out.
    given = {name: value for name, value in (call.arguments or {}).items() if value is not None}
    try:
        return _result(client.call(f"tool-{call.name}", tool=given)["text"])
    except (Error, OSError) as error:
        return _result(str(error), failed=True)


def _result(text: str, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)
