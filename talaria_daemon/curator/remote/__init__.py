"""The opt-in model curator: asks Codex, Claude Code or an OpenAI-compatible server."""
