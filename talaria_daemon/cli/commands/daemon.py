"""The daemon's life, its status and its token."""

import os

from shomei_engine.errors import Unavailable
from talaria_daemon.cli.framework import Arguments, Commands, Context, Reply
from talaria_daemon.cli.output import fields
from talaria_daemon.client import NotRunning

# Allows for a daemon that is still loading its model and compiling its scanner.
_STATUS_SECONDS = 30.0


def register(commands: Commands) -> None:
    commands.add("status", status, "say whether the daemon is running and ready")
    daemon = commands.group("daemon", "start, stop or run the daemon")
    daemon.add("start", start, "start it in the background, and wait until it is ready")
    daemon.add("stop", stop, "stop it, and wait until it is gone")
    daemon.add("run", run, "run it in the foreground")
    token = commands.group("token", "show or rotate the control API's token")
    token.add("show", show_token, "print it")
    token.add("rotate", rotate_token, "replace it, with effect at once")
    completing = commands.add(
        "completion", completion, "print the code that completes these commands"
    )
    completing.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell that you use")


def current_status(context: Context) -> Reply:
    try:
        return context.client.ask("status", timeout=_STATUS_SECONDS)
    except Unavailable as error:
        pid = None if isinstance(error, NotRunning) else context.client.pid()
        unknown = dict.fromkeys(("port", "workspace_id", "pending_jobs"))
        return {"pid": pid, "ready": False, "reason": str(error)} | unknown


def status(context: Context, _: Arguments) -> None:
    reply = current_status(context)
    curator = reply.get("curator") or {"backend": "none"}
    spending = "{backend}, {tokens_today:,} of {daily_tokens:,} tokens today"
    search = "meaning and keywords" if reply["ready"] else None
    if reply.get("degraded"):
        search = f"degraded to keywords only. {reply['degraded_reason']}"
    lines = {
        "Daemon": f"ready, process {reply['pid']}" if reply["ready"] else reply["reason"],
        "Port": reply.get("port_fault") or reply["port"],
        "Search": search,
        "Workspace": reply["workspace_id"]
        and reply["workspace_id"] + " (paused)" * reply["paused"],
        "Pending jobs": reply["pending_jobs"],
        "Key custody": reply.get("key_custody"),
        "Model curator": None if curator["backend"] == "none" else spending.format(**curator),
        "Curator fault": curator.get("fault"),
        "Data": context.home.data,
    }
    context.show(reply, fields(lines))


def start(context: Context, _: Arguments) -> None:
    reply = context.call("status")
    if not reply["ready"]:
        raise Unavailable(reply["reason"])
    context.show(reply, f"The daemon is ready, as process {reply['pid']}.")
    context.note(reply["port_fault"] or "")


def stop(context: Context, _: Arguments) -> None:
    stopped = context.client.stop()
    context.show({"stopped": stopped}, "Stopped." if stopped else "The daemon was not running.")


def run(context: Context, _: Arguments) -> None:
    from talaria_daemon.launch import DAEMON, daemon_environment

    os.execve(DAEMON[0], DAEMON, daemon_environment(context.home))


def show_token(context: Context, _: Arguments) -> None:
    context.require_user()
    context.client.start()
    context.show({"token": context.client.token()}, context.client.token())


def rotate_token(context: Context, _: Arguments) -> None:
    context.require_user()
    context.client.start()
    context.client.post("token/rotate", {})
    context.show(
        {"rotated": True}, "Rotated. Hooks and commands pick up the new token by themselves."
    )


def completion(_: Context, arguments: Arguments) -> None:
    from argcomplete.shell_integration import shellcode

    print(shellcode(["talaria"], shell=arguments.shell))
