"""Separate what a person typed from what their agent put in the same user-role text."""

import re

# Blocks that a client, an editor or Talaria itself wraps around or beside the person's words.
_BLOCKS = (
    "talaria-memory",
    "system-reminder",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "environment_context",
    "user_instructions",
)
_TAG = re.compile(rf"<(/?)({'|'.join(_BLOCKS)})(?=[\s>])")

# A text that starts with one of these was written by the client or the model, all of it.
_NOT_TYPED = (
    "<command-name>",
    "<command-message>",
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<task-notification>",
    "<agent-notification>",
    "<teammate-message",
    "<user-prompt-submit-hook>",
    "<hook_prompt",
    "<subagent_notification>",
    "<turn_aborted>",
    "<user_shell_command>",
    "<user_action>",
    "<skill>",
    "[Request interrupted by user",
    "Operation stopped by hook:",
    "Stop hook feedback:",
    "Implement the following plan:",
    "PLEASE IMPLEMENT THIS PLAN:",
    "This session is being continued from a previous conversation",
    "Another language model started to solve this problem",
    "# AGENTS.md instructions",
)

# Codex's editor extension lists open files and the selection, then gives the request.
_EDITOR_CONTEXT = ("# Context from my IDE setup:", "# Files mentioned by the user:")
_EDITOR_REQUEST = "## My request for Codex:"

# A transcript records a slash command in tags, a live prompt as it was typed. A path such as
# /etc/hosts has a second slash, and so is not one.
_SLASH_COMMAND = re.compile(r"/[A-Za-z][\w:-]*(?:\s|\Z)")


def typed_text(prompt: str) -> str:
    """The part of a user-role text that the person typed, or "" if there is none."""
    text = _without_blocks(prompt).strip()
    if text.startswith(_EDITOR_CONTEXT):
        _, found, request = text.rpartition(_EDITOR_REQUEST)
        text = request.strip() if found else ""
    if text.startswith(_NOT_TYPED) or _SLASH_COMMAND.match(text):
        return ""
    return text


def _without_blocks(text: str) -> str:
    kept: list[str] = []
    keep_from = 0
    opening: re.Match[str] | None = None
    last_closing = {tag[2]: tag.start() for tag in _TAG.finditer(text) if tag[1]}
    for tag in _TAG.finditer(text):
        if opening is None and not tag[1]:
            if last_closing.get(tag[2], -1) > tag.start():
                opening = tag
            elif tag.start() == 0 or text[tag.start() - 1] == "\n":
                # A block that was cut short runs to the end. In mid-line it is only a mention.
                return "".join([*kept, text[keep_from : tag.start()]])
        elif opening is not None and tag[1] and tag[2] == opening[2]:
            kept.append(text[keep_from : opening.start()])
            keep_from, opening = tag.end() + 1, None
    return "".join([*kept, text[keep_from:]])
