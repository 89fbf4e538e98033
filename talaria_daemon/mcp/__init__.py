"""The MCP server, through which an agent searches, fetches, adds and reports memories."""
