"""Keyring back ends that behave as real ones have been seen to. None touches the system's."""

import threading

from keyring.backend import KeyringBackend
from keyring.errors import KeyringLocked


class Working(KeyringBackend):
    priority = 0

    def __init__(self):
        super().__init__()
        self.secrets = {}

    def get_password(self, service, username):
        return self.secrets.get((service, username))

    def set_password(self, service, username, password):
        self.secrets[service, username] = password


class Forgetful(Working):
    def set_password(self, service, username, password):
        pass


class Locked(Working):
    def get_password(self, service, username):
        raise KeyringLocked


class Hanging(Working):
    def get_password(self, service, username):
        threading.Event().wait(2)
        raise KeyringLocked
