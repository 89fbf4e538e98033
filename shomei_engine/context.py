"""Finds the sources that bear on a query, and packs them into a budget of tokens."""

import re
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from shomei_engine.provenance import provenance_of, said_at
from shomei_engine.receipts.envelope import Envelope
from shomei_engine.receipts.traces import Candidate, Trace
from shomei_engine.record import Record
from shomei_engine.vault import Vault

if TYPE_CHECKING:
    from shomei_engine.search import Match

CHANNEL = "context"
_PIECE = re.compile(r"\w+|\S")
_BYTES_PER_TOKEN = 4
# How much wider to look each time that filters leave too few.
_WIDER = 4


class Question(NamedTuple):
    query: str
    limit: int
    subject: str | None = None
    scope: str | None = None
    as_of: float | None = None
    min_cosine: float | None = None
    # How many candidates are reranked word by word. None is the search's own choice.
    depth: int | None = None


class Pack(NamedTuple):
    text: str
    served: list[Match]
    trace: Trace
    receipt: Envelope


def retrieve(vault: Vault, question: Question) -> tuple[list[Match], list[Candidate]]:
    """The best that may be served, and those among the best that may not, with the reason."""
    from shomei_engine.retrieval.index import SEARCH_DEPTH  # Brings in numpy.

    width = limit = question.limit
    while True:
        matches = vault.search.find(
            None if question.subject is None else (question.subject,),
            question.query,
            width,
            depth=question.depth or SEARCH_DEPTH,
            until=question.as_of,
            min_cosine=question.min_cosine,
        )
        judged = [(match, _objection(match.record, question)) for match in matches]
        fit = [match for match, objection in judged if not objection]
        if len(fit) >= limit or len(matches) < width:
            barred = [Candidate(m.record.public_id, why) for m, why in judged[:limit] if why]
            return fit[:limit], barred
        width *= _WIDER


def pack(vault: Vault, question: Question, budget: int, *, only_relevant: bool = False) -> Pack:
    """Pins go first. A source is whole or absent, and every candidate is served or omitted."""
    matches, omitted = retrieve(vault, question)
    served, reasons, lines, left = [], [], [], budget
    for match in sorted(matches, key=lambda match: not provenance_of(match.record).pinned):
        id, line = match.record.public_id, _line(match.record)
        if only_relevant and not match.relevant:
            omitted.append(Candidate(id, "not_relevant"))
        elif (cost := tokens(line)) > left:
            omitted.append(Candidate(id, "token_budget"))
        else:
            left -= cost
            served.append(match)
            lines.append(line)
            reasons.append(
                Candidate(id, "pinned" if provenance_of(match.record).pinned else "ranked")
            )
    # No scores: they outlive an erasure here, and say something of the text.
    labels: dict[str, str | int] = {"token_budget": budget, "tokens_used": budget - left}
    trace = Trace(time.time(), reasons, omitted, labels)
    vault.traces.keep(CHANNEL, question.subject, trace)
    receipt = vault.traces.sign(trace, question.subject, question.query)
    return Pack("".join(lines), served, trace, receipt)


def tokens(text: str) -> int:
    """An estimate, since the reader's tokenizer is unknown: the larger of two usual ones."""
    return max(-(-len(text.encode()) // _BYTES_PER_TOKEN), len(_PIECE.findall(text)))


def _line(record: Record) -> str:
    """Further lines are indented, so that a text cannot pass for two sources."""
    day = datetime.fromtimestamp(said_at(record), UTC).date()
    text = "\n  ".join(record.content.text.splitlines())
    return f"- [{day}] {text}\n"


def _objection(record: Record, question: Question) -> str | None:
    provenance = provenance_of(record)
    if provenance.standing != "active":
        return provenance.standing
    if question.scope not in (None, provenance.scope):
        return "out_of_scope"
    if question.as_of is not None and said_at(record) > question.as_of:
        return "after_as_of"
    return None
