"""Connects Talaria to the agents, or takes it out again."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from shomei_engine.errors import InvalidInput, Unavailable
from talaria_daemon.cli.commands.review import walk
from talaria_daemon.cli.commands.workspaces import read_past_sessions
from talaria_daemon.cli.framework import Arguments, Commands, Context, add_yes_flag
from talaria_daemon.cli.output import counted, memories

if TYPE_CHECKING:
    from talaria_daemon.agents.agent import Agent
    from talaria_daemon.agents.edit import Edit

HOW_TO_APPROVE = (
    "Codex runs no hook until you approve it. Start Codex and accept the hook review (`/hooks` "
    "opens it again), or run `talaria setup --trust-hooks`."
)
_FIRST_CANDIDATES = 10


def register(commands: Commands) -> None:
    parser = commands.add("setup", setup, "install the hooks and MCP server, and fetch the model")
    parser.add_argument(
        "--agent", action="append", choices=("codex", "claude"), help="by default, those found"
    )
    add_yes_flag(parser)
    parser.add_argument("--dry-run", action="store_true", help="show the edits, and change nothing")
    parser.add_argument("--remove", action="store_true", help="take them out again; memories stay")
    parser.add_argument(
        "--trust-hooks", action="store_true", help="record your approval of our hooks in Codex"
    )


def setup(context: Context, arguments: Arguments) -> None:
    from talaria_daemon.agents.registry import AGENTS

    names = dict.fromkeys(arguments.agent or [name for name in AGENTS if AGENTS[name].present()])
    agents = [AGENTS[name] for name in names]
    if arguments.remove:
        edits = [edit for agent in agents for edit in agent.plan_remove()]
    else:
        edits = _plan(context, agents, trust=arguments.trust_hooks)
    for edit in edits:
        context.note(edit.diff())
    if arguments.dry_run:
        context.note("Dry run: nothing was changed." if edits else "There is nothing to change.")
    elif arguments.remove:
        _remove(context, arguments, agents, edits)
    else:
        _install(context, arguments, agents, edits)
    reply = {
        "agents": list(names),
        "files": [str(edit.path) for edit in edits],
        "dry_run": arguments.dry_run,
    }
    context.show(reply, "")


def _plan(context: Context, agents: list[Agent], *, trust: bool) -> list[Edit]:
    """Every file is read and checked before any is written."""
    from functools import partial

    from talaria_daemon.launch import hook_command, mcp_command

    return [
        edit
        for agent in agents
        for edit in agent.plan_install(
            partial(hook_command, context.home, agent=agent.name),
            mcp_command(context.home),
            trust=trust,
        )
    ]


def _question(edits: list[Edit]) -> str:
    """The files are named again, since the diffs are longer than a screen."""
    return "".join(f"To change: {edit.path}\n" for edit in edits) + "Make these edits?"


def _install(
    context: Context, arguments: Arguments, agents: list[Agent], edits: list[Edit]
) -> None:
    from talaria_daemon.cli.checks import check_hook
    from talaria_daemon.launch import install_hook, write_default_config

    if arguments.trust_hooks:
        context.require_user()
    if edits and not (arguments.yes or context.asks(_question(edits), default=True)):
        raise InvalidInput(
            "Nothing was changed." + " Add --yes to make these edits." * (not context.interactive)
        )
    ensure_model(context)
    install_hook(context.home)
    write_default_config(context.home)
    status = context.call("status")
    if not status["ready"]:
        raise Unavailable(status["reason"])
    context.call("reload-model")
    for edit in edits:
        edit.apply()

    for agent in agents:
        context.call("watch", agent=agent.name, folder=str(agent.folder()))
        if not agent.inspect().approved and not arguments.yes:
            _offer_approval(context, agent)
        installed = agent.inspect()
        check_hook(installed.commands["SessionStart"])
        context.note(f"{agent.label}: hooks and MCP server installed. Self-check passed.")
        context.note(installed.disabled or ("" if installed.approved else HOW_TO_APPROVE))
    context.note(status["port_fault"] or "")
    if not agents:
        context.note(
            "Found neither Codex nor Claude Code. Name one with --agent, or try `talaria demo`."
        )
    elif context.interactive and not arguments.yes:
        _offer_backfill(context, agents)
    context.note('Ready. In a repository, try: talaria add "Run the tests with make check"')


def ensure_model(context: Context, *, again: bool = False) -> None:
    from shomei_engine.retrieval.model import fetch_model
    from talaria_daemon.settings import load_settings

    try:
        if not load_settings(context.home).model_dir:
            fetch_model(again=again)
    except Unavailable as error:
        context.note(f"{error} Until then, search is by keywords only.")


def _offer_approval(context: Context, agent: Agent) -> None:
    if not context.interactive:
        return
    edits = _plan(context, [agent], trust=True)
    for edit in edits:
        context.note(edit.diff())
    if context.asks(
        f"{agent.label} runs a hook only once you approve it. Record your approval of these?"
    ):
        for edit in edits:
            edit.apply()


def _offer_backfill(context: Context, agents: list[Agent]) -> None:
    count = sum(1 for agent in agents for _ in agent.transcripts())
    if not count or not context.asks(
        f"Learn from your {counted(count, 'past session')}, on this machine?", True
    ):
        return
    learned = read_past_sessions(context, every_workspace=True)["learned"]
    context.note(f"Learned {memories(len(learned))}.")
    if sys.stdout.isatty() and (
        best := context.call("candidates", limit=_FIRST_CANDIDATES)["items"]
    ):
        context.note(
            "Here are the best. One that you confirm is served from the start of a session."
        )
        walk(context, best)


def _remove(context: Context, arguments: Arguments, agents: list[Agent], edits: list[Edit]) -> None:
    from talaria_daemon.agents.registry import AGENTS
    from talaria_daemon.launch import remove_hook

    if edits:
        context.require_consent(arguments.yes, _question(edits))
    for edit in edits:
        edit.apply()
    if edits and context.home.data.exists():
        with suppress(Unavailable):  # A store that does not open reads no transcripts either.
            for agent in agents:
                context.call("watch", agent=agent.name, folder=None)
    if not any(agent.inspect().commands for agent in AGENTS.values()):
        remove_hook(context.home)
        context.client.stop()
    done = "Removed." if edits else "No hooks were installed."
    context.note(f"{done} Your memories stay in {context.home.data}; `talaria reset` erases them.")
