"""Plays two sessions through the real hook, in a temporary home, and ends with a proven erasure."""

import os
import time
from contextlib import chdir
from pathlib import Path

from shomei_engine.errors import Error
from talaria_daemon.cli.commands.setup import ensure_model
from talaria_daemon.cli.framework import Arguments, Commands, Context, Reply
from talaria_daemon.cli.output import memory_table
from talaria_daemon.client import Client
from talaria_daemon.home import Home

_MONDAY = (
    "remember: Deploys to staging go through `make ship-staging`, never kubectl by hand.",
    "No, don't use npm here. We always use pnpm in this repo, because npm breaks the lockfile.",
    "Thanks, that looks good.",
)
_TUESDAY = ("Install the date-fns package with npm", "What is the capital of Portugal?")


def register(commands: Commands) -> None:
    commands.add("demo", demo, "see it work, with no agent and without touching your own memories")


def demo(context: Context, _: Arguments) -> None:
    import tempfile

    from talaria_daemon.launch import install_hook

    ensure_model(context)
    with tempfile.TemporaryDirectory(prefix="talaria-demo-") as folder:
        for name in [name for name in os.environ if name.startswith(("SHOMEI_", "MOCHI_"))]:
            del os.environ[name]
        os.environ.update(
            TALARIA_HOME=f"{folder}/home", TALARIA_PORT="0", TALARIA_KEY_CUSTODY="file"
        )
        client, project = Client(Home.find()), Path(folder, "shop")
        project.mkdir()
        install_hook(client.home)
        try:
            with chdir(project):
                context.show(_play(context, client), "")
        finally:
            client.stop()


def _play(context: Context, client: Client) -> Reply:
    from shomei_engine.receipts.verify import verify_document

    client.call("status")
    _session(context, client, "1. Monday, in Codex", "codex", _MONDAY)
    while client.call("status")["pending_jobs"]:
        time.sleep(0.05)
    items = client.call("list")["items"]
    context.note(f"\n2. What Talaria kept\n{memory_table(items)}")
    _session(context, client, "\n3. Tuesday, in Claude Code", "claude", _TUESDAY)

    context.note("\n4. Purge the memory about deploys")
    reply = client.call("purge", id=next(m["memory_id"] for m in items if m["via"] == "remember"))
    key = client.call("signer-key")["public_key_hex"]
    for check in verify_document(reply, key):
        context.note(f"  {check}")
    context.note(f"  The receipt is verified against the signer's key, {key[:16]}…")
    if "ship-staging" in _session(
        context, client, "\n5. Wednesday", "codex", ("How do I deploy to staging?",)
    ):
        raise Error("The purged memory was served.")
    context.note("\nIt is gone. To use Talaria with your own agents: talaria setup")
    return reply | {"public_key_hex": key}


def _session(
    context: Context, client: Client, title: str, agent: str, prompts: tuple[str, ...]
) -> str:
    """Gives all that the agent was handed."""
    import textwrap

    from talaria_daemon.cli.checks import run_hook
    from talaria_daemon.launch import hook_command

    context.note(title)
    handed, cwd = "", os.getcwd()
    for name, prompt in (
        ("SessionStart", ""),
        *(("UserPromptSubmit", p) for p in prompts),
        ("SessionEnd", ""),
    ):
        event = {"session_id": title, "hook_event_name": name, "cwd": cwd, "prompt": prompt}
        output = run_hook(
            hook_command(client.home, name, agent), event | {"transcript_path": f"{cwd}/none"}
        )
        injected = output.get("hookSpecificOutput", {}).get("additionalContext", "")
        handed += injected
        context.note(prompt and f"  you> {prompt}")
        context.note(
            textwrap.indent(output.get("systemMessage", "").partition(" (undo")[0], "       ")
        )
        if injected:
            context.note("       The agent is handed:\n" + textwrap.indent(injected, "       | "))
        elif prompt and "systemMessage" not in output:
            context.note("       (nothing is injected)")
    return handed
