"""Opens the page."""

import sys

from talaria_daemon.cli.framework import Arguments, Commands, Context, add_global_flag


def register(commands: Commands) -> None:
    parser = commands.add("ui", ui, "browse, review and erase memories in your browser")
    parser.add_argument("--no-open", action="store_true", help="only print the link")
    add_global_flag(parser, "start on the global memories")


def ui(context: Context, arguments: Arguments) -> None:
    context.require_user()
    workspace_id = context.call("workspaces")["current"]
    url = f"{context.client.post('page-link', {})['url']}&workspace={workspace_id}"
    context.show({"url": url}, url)
    if context.interactive and sys.stdout.isatty() and not context.json:
        context.note("The link works once, within five minutes.")
        if not arguments.no_open:
            _open(context, url)


def _open(context: Context, url: str) -> None:
    """Through a private file, since every user of the machine can read a browser's arguments."""
    import html
    import os
    import webbrowser

    from shomei_engine.storage.files import write_private

    desktop = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if sys.platform == "linux" and not desktop:
        return  # A text browser would take over the terminal, and could not run the page.
    file = context.home.state.absolute() / "open-page.html"
    refresh = f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(url)}">'
    write_private(file, refresh.encode())
    webbrowser.open(file.as_uri())
