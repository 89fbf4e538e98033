"""How to tell that a command was started by an agent, cheaply enough for any command to ask."""

# Environment variables that the agents set for the shell commands they run, sandboxed or not.
AGENT_MARKERS = ("CODEX_THREAD_ID", "CODEX_CI", "CLAUDECODE")
