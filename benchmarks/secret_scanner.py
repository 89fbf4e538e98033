"""Measures the secret scanner: `python -m benchmarks.secret_scanner [--show] [FILE ...]`.

Each FILE is taken to hold no secret, and its lines that raise an alarm are counted.
"""

import argparse
import time
from pathlib import Path

from talaria_daemon.scanner import Scanner
from tests.scanner import samples

SEED = 1
# Each repeats the start of a rule without ever finishing it, or finishes it over and over.
LONG_LINES = ["plain words ", "a", " ", "pwd=", "password for ", "key ", "://a:", "eyJ", "curl -"]
LONG_LINES += ["-----BEGIN PRIVATE KEY-----", 'token="', "pw=a1b2c3d4 ", "sk-", "secret=aB1/"]


def accuracy(scanner: Scanner, name: str, show: bool) -> None:
    for section in ("keys", "secrets"):
        cases = list(samples.credentials(name, section, SEED))
        missed = [line for line, text, key in cases if samples.leaks(key, scanner.redact(text))]
        print(f"{name}, {section}: caught {len(cases) - len(missed)} of {len(cases)}")
        if show:
            print(*(f"  {line!r}\n" for line in dict.fromkeys(missed)), sep="", end="")
    count_alarms(scanner, f"{name}, ordinary", samples.ordinary(name, SEED), show)


def count_alarms(scanner: Scanner, name: str, texts: list[str], show: bool) -> None:
    alarms = [(text, found[0]) for text in texts if (found := scanner.find(text))]
    print(f"{name}: {len(alarms)} false alarms in {len(texts)}")
    if show:
        for text, finding in alarms:
            print(f"  {finding.rule}: {text[max(0, finding.start - 50) : finding.end]!r}")


def milliseconds(scanner: Scanner, text: str) -> float:
    start = time.process_time()
    scanner.redact(text)
    return (time.process_time() - start) * 1000


def speed(scanner: Scanner) -> None:
    texts = samples.ordinary("tuning", SEED)
    print(f"a sentence: {sum(milliseconds(scanner, text) for text in texts) / len(texts):.2f} ms")
    for unit in LONG_LINES:
        small, large = (milliseconds(scanner, unit * (n // len(unit))) for n in (2**17, 2**20))
        print(f"{unit!r} repeated: {small:.0f} ms for 128 KiB, {large:.0f} ms for 1 MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--show", action="store_true", help="list the misses and false alarms")
    arguments = parser.parse_args()
    scanner = Scanner()
    for name in ("tuning", "held-out"):
        accuracy(scanner, name, arguments.show)
    for path in arguments.files:
        lines = path.read_text(encoding="utf-8").splitlines()
        count_alarms(scanner, path.name, lines, arguments.show)
    speed(scanner)


if __name__ == "__main__":
    main()
