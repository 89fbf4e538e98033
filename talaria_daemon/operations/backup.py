"""Backups. Restoring needs no open store, since one that will not open is a reason to restore."""

from pathlib import Path

import msgspec

from shomei_engine.errors import Conflict, InvalidInput
from shomei_engine.storage.files import faults_of
from talaria_daemon.operations.registry import Call, Reply, operation
from talaria_daemon.operations.views import timestamp


@operation("backup-create", user_only=True)
def create(call: Call, path: str, passphrase: str) -> Reply:
    from shomei_engine.backup.create import create_backup  # Not needed at start-up.

    call.core.worker.flush()
    created = create_backup(call.core.engine, _absolute(path), passphrase)
    return {"path": path, "memories": created.records, "bytes": created.size}


@operation("backup-restore", user_only=True)
def restore(call: Call, path: str, passphrase: str, accept_loss: bool = False) -> Reply:
    from shomei_engine.backup.file import Reader
    from shomei_engine.backup.restore import Restored, WouldLose, restore_backup

    talaria, source = call.talaria, _absolute(path)
    layout, custody = talaria.layout, talaria.settings.key_custody
    outcome: list[Restored] = []
    with faults_of(source):
        if not source.is_file():
            raise InvalidInput(f"There is no file at {source}.")
        with source.open("rb") as file:
            backup = Reader(file, passphrase)  # A wrong passphrase interrupts nobody.
            try:
                talaria.reopen(
                    lambda: outcome.append(
                        restore_backup(layout, backup, custody, accept_loss=accept_loss)
                    )
                )
            except WouldLose as error:
                raise Conflict(f"{error} Otherwise, add --accept-loss.") from None
    counts = msgspec.structs.asdict(outcome[0])
    return {
        "created_at": timestamp(counts.pop("created_at")),
        "memories": counts.pop("records"),
    } | counts


def _absolute(path: str) -> Path:
    if not Path(path).is_absolute() or "\0" in path:
        raise InvalidInput("Give the backup file's full path.")
    return Path(path)
