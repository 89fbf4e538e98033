"""What is asked of a peer and what it answers. The peers' own Python reads this too."""

from typing import TypedDict

# The subject whose memories the timings are taken on.
PROJECT = "project"
DEPTH = 10


class Conversation(TypedDict):
    # Each turn's id and text.
    turns: list[tuple[str, str]]
    questions: list[str]


class Job(TypedDict):
    peers: str
    stores: str
    model: str
    memories: list[str]
    conversations: dict[str, Conversation]
    warm_queries: list[str]
    process_queries: list[str]
    writes: list[str]
    hook_runs: int


class Results(TypedDict):
    """Times are in milliseconds."""

    rankings: dict[str, list[list[str]]]
    warm: list[float]
    process: list[float]
    writes: list[float]
    hook: list[float]
