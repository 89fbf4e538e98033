"""What the command line, the page and the MCP tools can ask of the daemon."""
