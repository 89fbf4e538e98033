"""The agents that Talaria supports, by name."""

from talaria_daemon.agents.agent import Agent
from talaria_daemon.agents.claude import Claude
from talaria_daemon.agents.codex import Codex

AGENTS: dict[str, Agent] = {agent.name: agent for agent in (Codex(), Claude())}
