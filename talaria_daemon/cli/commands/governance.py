"""API keys, legal holds, restriction and subject export."""

import argparse
import json
import sys
import time
from typing import get_args

from shomei_engine.governance.reasons import Reason
from talaria_daemon.cli.framework import Arguments, Command, Commands, Context, Reply, text
from talaria_daemon.cli.output import counted, say, table

_LOOKUP_ID = "the key's lookup id, from `talaria keys list`"


def register(commands: Commands) -> None:
    _on_a_memory(commands, "hold", hold, "place a legal hold, which stops edits and erasure")
    _on_a_memory(commands, "release", release, "release a legal hold")
    restricting = _on_a_memory(commands, "restrict", restrict, "keep a memory, but out of all use")
    restricting.add_argument(
        "--reason",
        choices=get_args(Reason),
        default="art18_request",
        help="for the record; by default %(default)s",
    )
    _on_a_memory(commands, "lift", lift, "put a restricted memory back in use")

    exporting = commands.add("subject-export", export, "print a subject's signed export, as JSON")
    exporting.add_argument("subject", nargs="?", type=text, help="by default, this workspace")
    exporting.add_argument("--content", action="store_true", help="include the text")
    exporting.add_argument("--restricted", action="store_true", help="include restricted text too")
    _add_tenant(exporting)

    keys = commands.group("keys", "manage the keys of the Shomei-compatible API")
    issuing = keys.add("issue", issue, "issue a key, which turns /v1 on")
    _add_tenant(issuing)
    issuing.add_argument(
        "--scope",
        choices=("admin", "data"),
        default="admin",
        help="what it may do; by default admin",
    )
    issuing.add_argument("--label", type=text, help="what it is for")
    keys.add("list", list_keys, "list every tenant's issued keys")
    rotating = keys.add("rotate", rotate, "issue a key in place of another")
    rotating.add_argument("id", help=_LOOKUP_ID)
    rotating.add_argument(
        "--grace", type=float, default=0, metavar="SECONDS", help="how long the old one still works"
    )
    for parser in (issuing, rotating):
        parser.add_argument("--ttl", type=float, metavar="SECONDS", help="how long it works")
    keys.add("revoke", revoke, "revoke a key for good").add_argument("id", help=_LOOKUP_ID)


def hold(context: Context, arguments: Arguments) -> None:
    reply = context.call("hold", id=arguments.id, tenant=arguments.tenant)
    _report(context, reply, "Held. It stays in use, but cannot be edited or erased.")


def release(context: Context, arguments: Arguments) -> None:
    reply = context.call("release", id=arguments.id, tenant=arguments.tenant)
    due = len(reply["receipts"])
    erased = f" Erased {counted(due, 'record')} whose erasure had waited for this." if due else ""
    _report(context, reply, f"Released.{erased}")


def restrict(context: Context, arguments: Arguments) -> None:
    id, tenant = arguments.id, arguments.tenant
    reply = context.call("restrict", id=id, tenant=tenant, reason=arguments.reason)
    _report(context, reply, f"Restricted. It is in no list now, so keep its id for `lift`: {id}")


def lift(context: Context, arguments: Arguments) -> None:
    reply = context.call("lift", id=arguments.id, tenant=arguments.tenant)
    _report(context, reply, "Lifted. It is back in use.")


def export(context: Context, arguments: Arguments) -> None:
    reply = context.call(
        "subject-export",
        subject=arguments.subject,
        tenant=arguments.tenant,
        content=arguments.content or arguments.restricted,
        restricted=arguments.restricted,
    )
    context.show(reply, lambda: json.dumps(reply, indent=2))


def issue(context: Context, arguments: Arguments) -> None:
    reply = context.call(
        "keys-issue",
        tenant=arguments.tenant,
        scope=arguments.scope,
        label=arguments.label,
        ttl_seconds=arguments.ttl,
    )
    _show_once(context, reply)


def list_keys(context: Context, _: Arguments) -> None:
    reply = context.call("keys-list")
    rows = [
        (key["lookup_id"], key["tenant"], key["scope"], key["status"], _ends(key), key["label"])
        for key in reply["keys"]
    ]
    headings = ("LOOKUP ID", "TENANT", "SCOPE", "STATUS", "ENDS", "LABEL")
    context.show(reply, table(headings, rows) if rows else "No keys. See `talaria keys issue`.")


def rotate(context: Context, arguments: Arguments) -> None:
    id, grace, ttl = arguments.id, arguments.grace, arguments.ttl
    reply = context.call("keys-rotate", lookup_id=id, grace_seconds=grace, ttl_seconds=ttl)
    _show_once(context, reply)


def revoke(context: Context, arguments: Arguments) -> None:
    context.show(context.call("keys-revoke", lookup_id=arguments.id), "Revoked.")


def _on_a_memory(
    commands: Commands, name: str, run: Command, summary: str
) -> argparse.ArgumentParser:
    parser = commands.add(name, run, summary)
    parser.add_argument("id", help="its id or, in tenant local, the start of it")
    _add_tenant(parser)
    return parser


def _add_tenant(parser: argparse.ArgumentParser) -> None:
    summary = "a tenant of the /v1 API; by default local, which holds your agents' memories"
    parser.add_argument("--tenant", type=text, default="local", help=summary)


def _report(context: Context, reply: Reply, done: str) -> None:
    context.show(reply, done if reply["changed"] else "It already was. Nothing was changed.")


def _show_once(context: Context, reply: Reply) -> None:
    """Only the key goes to standard output, so that a script can capture it."""
    context.show(reply, reply["api_key"])
    about = f"Store this {reply['scope']} key for tenant {reply['tenant']} now. It is shown once."
    say(about, sys.stderr)


def _ends(key: Reply) -> str:
    ends = [at for at in (key["expires_at"], key["grace_ends_at"]) if at]
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(min(ends))) if ends else "-"
