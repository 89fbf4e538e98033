"""Making and restoring a passphrase-encrypted backup."""

import os
import sys
from pathlib import Path

from shomei_engine.errors import InvalidInput
from talaria_daemon.cli.framework import Arguments, Commands, Context, text
from talaria_daemon.cli.output import memories

PASSPHRASE = "TALARIA_BACKUP_PASSPHRASE"

_CAUTION = (
    "Keep the passphrase: nothing else opens it. A backup made before a purge still holds what "
    "was purged, so delete old ones when that matters."
)
_OUTCOMES = {
    "brought_back": "Brought back",
    "mended": "Mended",
    "left_erased": "Left out, because you have purged them since",
    "newly_erased": "Erased here too, because they were purged where the backup was made",
    "unreadable": "Still without their keys, and not in the backup (see `talaria doctor`)",
}


def register(commands: Commands) -> None:
    backup = commands.group("backup", "make or restore an encrypted backup of everything")
    creating = backup.add("create", create, "write everything to one encrypted file")
    restoring = backup.add("restore", restore, "add what this home lacks from a backup")
    for parser in (creating, restoring):
        parser.add_argument("file", type=Path, help="the backup")
        parser.add_argument(
            "--passphrase-file",
            metavar="FILE",
            help=f"its first line, or - for standard input; else {PASSPHRASE}, else a prompt",
        )
    restoring.add_argument(
        "--accept-loss",
        action="store_true",
        help="if the database is lost or damaged, give up what was written after the backup",
    )


def create(context: Context, arguments: Arguments) -> None:
    context.require_user()
    path, passphrase = arguments.file.absolute(), _passphrase(context, arguments, twice=True)
    reply = context.call("backup-create", path=str(path), passphrase=passphrase)
    size = f"{reply['bytes'] / 1e6:,.1f} MB"
    context.show(reply, f"Backed up {memories(reply['memories'])} to {arguments.file} ({size}).")
    context.note(_CAUTION)


def restore(context: Context, arguments: Arguments) -> None:
    context.require_user()
    reply = context.call(
        "backup-restore",
        path=str(arguments.file.absolute()),
        passphrase=_passphrase(context, arguments, twice=False),
        accept_loss=arguments.accept_loss,
    )
    lines = [f"{label}: {reply[name]:,}." for name, label in _OUTCOMES.items() if reply[name]]
    if not (reply["brought_back"] or reply["mended"]):
        lines.append("Nothing was missing here, and every change since the backup was kept.")
    done = f"Restored the backup of {reply['created_at'][:10]}."
    context.show(reply, "\n".join([done, *lines, f"You have {memories(reply['memories'])}."]))


def _passphrase(context: Context, arguments: Arguments, *, twice: bool) -> str:
    # Taken out of the environment, so that a daemon which this starts does not inherit it.
    variable, file = os.environ.pop(PASSPHRASE, ""), arguments.passphrase_file
    if file not in (None, "-"):
        with open(file, "rb") as lines:
            return _from_line(lines.readline())
    if variable and not file:
        return text(variable)
    return _ask(twice) if context.interactive else _from_line(sys.stdin.buffer.readline())


def _from_line(line: bytes) -> str:
    try:
        passphrase = line.decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise InvalidInput("The passphrase is not UTF-8 text. Save it as UTF-8.") from None
    if not passphrase:
        raise InvalidInput(f"Give a passphrase: use --passphrase-file, {PASSPHRASE} or a terminal.")
    return passphrase


def _ask(twice: bool) -> str:
    from getpass import getpass

    try:
        passphrase = getpass("Passphrase: ")
        if twice and getpass("Once more: ") != passphrase:
            raise InvalidInput("The two passphrases differ, so no backup was made.")
    except EOFError:
        raise InvalidInput("No passphrase was given, so nothing was done.") from None
    return passphrase
