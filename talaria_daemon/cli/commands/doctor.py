"""Finds what is wrong, and says what to do about it."""

from collections.abc import Iterator
from typing import NamedTuple

from shomei_engine.errors import Error, Unavailable
from talaria_daemon.cli.commands.daemon import current_status
from talaria_daemon.cli.commands.setup import HOW_TO_APPROVE, ensure_model
from talaria_daemon.cli.framework import Arguments, Commands, Context, Reply


class Check(NamedTuple):
    name: str
    ok: bool
    detail: str


def register(commands: Commands) -> None:
    parser = commands.add("doctor", doctor, "check the daemon, the store, the model and the hooks")
    parser.add_argument(
        "--repair", action="store_true", help="fetch the model, and rebuild a broken ledger"
    )


def doctor(context: Context, arguments: Arguments) -> int:
    if arguments.repair:
        _repair(context)
    status = current_status(context)
    examined = context.client.ask("examine") if status["ready"] else None
    checks = [*_daemon_checks(context, status, examined), *_agent_checks(context, examined)]
    ok = all(check.ok for check in checks)
    lines = (f"{'ok     ' if c.ok else 'PROBLEM'}  {c.name}: {c.detail}" for c in checks)
    context.show({"ok": ok, "checks": [check._asdict() for check in checks]}, "\n".join(lines))
    return 0 if ok else Unavailable.exit_code


def _daemon_checks(context: Context, status: Reply, examined: Reply | None) -> Iterator[Check]:
    from talaria_daemon.settings import load_settings

    try:
        load_settings(context.home)
        yield Check("settings", True, str(context.home.config))
    except Error as error:
        yield Check("settings", False, str(error))
    yield Check("daemon", status["ready"], status["reason"] or f"ready, process {status['pid']}")
    if "port_fault" in status:
        yield Check("port", not status["port_fault"], status["port_fault"] or str(status["port"]))
        yield Check("model", not status["degraded"], status["degraded_reason"] or "loaded")
    if status.get("paused"):
        yield Check("workspace", True, "paused here, until `talaria workspace resume`")
    if fault := status.get("curator", {}).get("fault"):
        yield Check("model curator", False, fault)
    if examined:
        if not examined["database_sound"]:
            advice = "is damaged. Run `talaria export` in each project, then restore a backup."
            yield Check("database", False, f"{context.home.data} {advice}")
        damaged = ", ".join(examined["damaged"])
        detail = (
            f"these do not open: {damaged}. Try `talaria doctor --repair`, then restore a backup "
            "or `talaria purge` each."
        )
        yield Check("records", not damaged, detail if damaged else "all open with their keys")


def _agent_checks(context: Context, examined: Reply | None) -> Iterator[Check]:
    from talaria_daemon.agents.registry import AGENTS
    from talaria_daemon.cli.checks import check_hook
    from talaria_daemon.launch import hook_command, hook_is_installed

    for agent in (agent for agent in AGENTS.values() if agent.present()):
        try:
            installed = agent.inspect()
            if installed.commands.get("SessionStart") != hook_command(
                context.home, "SessionStart", agent.name
            ):
                state = (
                    "belong to another installation" if installed.commands else "are not installed"
                )
                raise Unavailable(
                    f"Talaria's hooks {state}. Run `talaria setup --agent {agent.name}`."
                )
            if installed.disabled or not installed.approved:
                raise Unavailable(
                    installed.disabled or f"installed, but not approved. {HOW_TO_APPROVE}"
                )
            if not hook_is_installed(context.home):
                raise Unavailable("The hook's script is missing. Run `talaria setup` again.")
            if examined is None:  # Running the hook would start the daemon, and this only reports.
                yield Check(agent.label, True, "hooks installed")
                continue
            check_hook(installed.commands["SessionStart"])
            fired = examined["last_fired"].get(agent.name)
            seen = (
                f"last seen to fire at {fired}" if fired else "not yet seen to fire from a session"
            )
            yield Check(agent.label, True, f"hooks installed, {seen}")
        except Error as error:
            yield Check(agent.label, False, str(error))


def _repair(context: Context) -> None:
    context.require_user()
    context.note(context.call("repair")["done"])
    if context.call("reload-model")["degraded_reason"]:
        ensure_model(context, again=True)
        context.call("reload-model")
