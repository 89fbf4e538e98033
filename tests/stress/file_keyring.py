"""A keyring for a daemon in another process. Its secret and its mood are files under HOME."""

import os
import time
from pathlib import Path

from keyring.backend import KeyringBackend
from keyring.errors import InitError, KeyringLocked


class Keyring(KeyringBackend):
    priority = 0

    def get_password(self, service, username):
        # As the Secret Service, which cannot be found without it.
        if "DBUS_SESSION_BUS_ADDRESS" not in os.environ:
            raise InitError
        while (Path.home() / "hanging").exists():
            time.sleep(0.01)
        if (Path.home() / "locked").exists():
            raise KeyringLocked
        secret = Path.home() / username
        return secret.read_text() if secret.exists() else None

    def set_password(self, service, username, password):
        (Path.home() / username).write_text(password)
