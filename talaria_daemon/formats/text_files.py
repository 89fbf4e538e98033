"""Read a file of bounded size as UTF-8 text with plain line ends."""

from pathlib import Path

from shomei_engine.errors import NotFound, TooLarge
from talaria_daemon.formats.rows import refuse

# An export of 100,000 ordinary memories is about a tenth of this.
MAX_FILE_BYTES = 256 * 2**20
# Fifty lines for each of those memories. Parsers hold a list of lines.
MAX_LINES = 5_000_000

_SAVE_AS_UTF8 = "Save it as UTF-8 and try again."


def read_bytes(path: Path, count: int) -> bytes:
    """Read at most `count` bytes. The path may be a pipe."""
    try:
        with path.open("rb") as file:
            return file.read(count)
    except FileNotFoundError:
        raise NotFound(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        refuse(str(path), f"cannot be read ({error.strerror}).")


def read_text(path: Path, where: str) -> str:
    if path.is_file():
        check_size(path.stat().st_size, MAX_FILE_BYTES, where)
    data = read_bytes(path, MAX_FILE_BYTES + 1)
    check_size(len(data), MAX_FILE_BYTES, where)
    text = decode(data, where)
    if text.count("\n") > MAX_LINES:
        refuse(where, f"this has more than {MAX_LINES:,} lines. Split it up.", TooLarge)
    return text


def check_size(size: int, limit: int, where: str) -> None:
    if size > limit:
        refuse(where, f"this is larger than {limit // 2**20} MiB. Split it up.", TooLarge)


def decode(data: bytes, where: str) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        problem = "the file is not UTF-8 (it may be UTF-16, Windows-1252 or binary)."
        refuse(f"{where} line {line}", f"{problem} {_SAVE_AS_UTF8}")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        problem = "the file holds NUL bytes (it may be UTF-16 or binary)."
        refuse(f"{where} line {line}", f"{problem} {_SAVE_AS_UTF8}")
    return text.replace("\r\n", "\n").replace("\r", "\n")
