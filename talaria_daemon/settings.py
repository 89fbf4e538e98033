"""Settings: `config.toml`, overridden by the environment."""

import os
import tomllib
from typing import Annotated, Any

import msgspec

from shomei_engine.errors import InvalidInput
from shomei_engine.storage.custody import Custody
from talaria_daemon import shomei_settings
from talaria_daemon.curator.remote.settings import CuratorSettings
from talaria_daemon.home import Home
from talaria_daemon.shomei_settings import ShomeiSettings

VARIABLES = {
    "TALARIA_PORT": "port",
    "TALARIA_KEY_CUSTODY": "key_custody",
    "TALARIA_MODEL_DIR": "model_dir",
}


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 7437
    key_custody: Custody | None = None
    model_dir: str = ""
    capture: bool = True
    curator: CuratorSettings = CuratorSettings()
    shomei: ShomeiSettings = ShomeiSettings()


def load_settings(home: Home) -> Settings:
    values: dict[str, Any] = {}
    try:
        if home.config.exists():
            values = tomllib.loads(home.config.read_text("utf-8-sig"))
        msgspec.convert(values, Settings)
    except UnicodeDecodeError:
        raise InvalidInput(f"{home.config} is not UTF-8. Save it as UTF-8.") from None
    except (OSError, tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise InvalidInput(f"{home.config} is not valid: {error}. Fix it and retry.") from None
    values |= {key: os.environ[name] for name, key in VARIABLES.items() if os.environ.get(name)}
    values["shomei"] = values.get("shomei", {}) | shomei_settings.from_environment(os.environ)
    try:
        return msgspec.convert(values, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"A TALARIA_ or SHOMEI_ variable is not valid: {error}.") from None
