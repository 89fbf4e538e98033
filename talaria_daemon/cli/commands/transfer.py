"""Import and export."""

import sys
from pathlib import Path

from shomei_engine.errors import InvalidInput
from talaria_daemon.cli.framework import (
    Arguments,
    Commands,
    Context,
    add_global_flag,
    add_not_secret_flag,
)
from talaria_daemon.cli.output import memories, table


def register(commands: Commands) -> None:
    importing = commands.add(
        "import", import_memories, "import memories from a file or another tool"
    )
    importing.add_argument("file", type=Path, help="a file or folder, or - for standard input")
    importing.add_argument("--verified", action="store_true", help="vouch for all of them now")
    importing.add_argument("--dry-run", action="store_true", help="show what would be added")
    importing.add_argument(
        "--format", help="jsonl, markdown, claude-code, codex, claude-mem or mem0"
    )
    importing.add_argument("--project", help="which project to take from a source that has several")
    add_global_flag(importing, "for every project")
    add_not_secret_flag(importing)
    exporting = commands.add("export", export, "write this workspace's memories out, as plain text")
    exporting.add_argument(
        "--format",
        choices=("jsonl", "markdown"),
        help="by default jsonl, or as the file's name says",
    )
    exporting.add_argument(
        "--output", "-o", type=Path, metavar="FILE", help="by default, standard output"
    )
    add_global_flag(exporting, "the global memories instead")


def import_memories(context: Context, arguments: Arguments) -> None:
    import msgspec

    from talaria_daemon.formats.reading import read

    piped = str(arguments.file) == "-"
    path, format = (
        (Path("/dev/stdin"), arguments.format or "jsonl")
        if piped
        else (arguments.file, arguments.format)
    )
    parsed = read(path, format, arguments.project)
    reply = context.call(
        "import",
        rows=msgspec.to_builtins(parsed.rows),
        verified=arguments.verified,
        dry_run=arguments.dry_run,
        not_secrets=arguments.not_secret,
    )
    rows = [(row["where"], row["kind"], row["content"]) for row in reply["items"]]
    lines = [table(("FROM", "KIND", "MEMORY"), rows)] if rows else []
    lines += [f"Skipped: {what}" for what in parsed.skipped]
    verb = "Would import" if arguments.dry_run else "Imported"
    counts = [f"{verb} {memories(reply['imported'])} ({parsed.format})"]
    counts += [f"{reply['known']:,} already here"] * bool(reply["known"])
    counts += [f"{reply['purged']:,} left out because you purged them"] * bool(reply["purged"])
    lines.append("; ".join(counts) + ".")
    if reply["imported"] and not (arguments.verified or arguments.dry_run):
        lines.append(
            "No agent sees them until you run `talaria review`, or import again with --verified."
        )
    context.show(reply | {"format": parsed.format, "skipped": parsed.skipped}, "\n".join(lines))


def export(context: Context, arguments: Arguments) -> None:
    import msgspec

    from shomei_engine.storage.files import write_private
    from talaria_daemon.formats.rows import Row
    from talaria_daemon.formats.writing import write

    rows, output = msgspec.convert(context.call("export")["rows"], list[Row]), arguments.output
    named_markdown = output and output.suffix.lower() in (".md", ".markdown")
    data = write(rows, arguments.format or ("markdown" if named_markdown else "jsonl")).encode()
    if output:
        try:
            write_private(output.resolve(), data)
        except OSError as error:
            raise InvalidInput(f"Cannot write {output}: {error.strerror}.") from None
        done = f"Wrote {memories(len(rows))} to {output}, as plain text that no purge reaches."
        context.show({"exported": len(rows), "file": str(output)}, done)
    else:
        sys.stdout.buffer.write(data)
