"""Telling the lines that a user wrote from those that they pasted."""

import re
from collections.abc import Iterator
from itertools import islice

# Nobody types a line this long, and skipping it bounds every pattern below.
_LONGEST_TYPED_LINE = 4000

# Enough to reach a remark below a long log.
_MOST_LINES = 5000

_LINE = re.compile(r"[^\r\n]+")
_FENCE = re.compile(r"`{3,}|~{3,}|^\"\"\"|\"\"\"$")
_OPENING_TAG = re.compile(r"<([A-Za-z][\w-]{0,40})(?:\s[^<>]{0,300})?>")
_LIST_MARK = re.compile(r"\s{0,8}(?:[-*•]|\d{1,2}[.)])\s+")

# Documents, review comments and dialogues have no closing mark, so they run to the end.
_DOCUMENT_START = re.compile(
    r"""\#{1,6}\ \S | [-=_]{3,}\s*$ | \*\*[^*]{8,200}\*\*\s*$ | diff\ --git | @@\ -\d | <!--
    | (?:from|subject|user|assistant|human|system|claude|codex):\s | [⏺●⎿]
    | \W{0,4}(?:nit(?:pick)?|suggestion|potential\ issue|refactor\ suggestion|severity
        |bug|issue|critical|major|minor|medium|high|low|p[0-3])
        (?:\ \([\w -]{1,30}\))?(?:\ severity)?(?:[]:*_]|\s*$)
    | in\ \S{1,200}\ (?:around|at)\ lines?\ \d | comment\ on\ lines?\ """,
    re.VERBOSE | re.IGNORECASE,
)
# A review bot's comment opens with a bare title, above its severity or a paragraph of prose.
_TITLE = re.compile(
    r"""[^\r\n]{1,150} (?:\r?\n){1,2} \W{0,4} (?:High|Medium|Low|Critical)\ Severity
    | [A-Z`][^\r\n.,?!:;]{15,100} (?:\r?\n){1,2} (?=[^\n]{80,1500}\.\r?$) [^\n]{20,300}?\.\ \S""",
    re.VERBOSE | re.MULTILINE,
)
_SOURCE = r"""(?:readme|docs?|documentation|guide|guidelines|manual|wiki|changelog|notes|article
    |blog|post|e-?mail|slack|thread|ticket|issue|comments?|review(?:er)?|feedback|findings?|bot
    |bugbot|copilot|coderabbit|chatgpt|gemini|model|output|logs?|transcript|text|paragraph|snippet
    |excerpt|prompt|answer|reply|message|page|sentences?|section|draft|\w{1,30}\.(?:md|txt|rst))"""
_INTRODUCTION = re.compile(
    rf"""\b(?:says?|said|wrote|writes|reads|replied|commented|suggests|suggested|claims|flagged
        |reported|sent|pasted?|pasting|copied|forwarded|translate|proofread|summari[sz]e|rephrase
        |reword)\b[^:.!?]{{0,50}}:(?:\s|$)
    | \b(?:here(?:['’]?s|\ is|\ are)|from(?!\ now)|got|another(?!\ thing)|these|following|per|their
        |this(?!\ (?:repo|project|codebase)))\b[^:.!?]{{0,40}}\b{_SOURCE}\b[^:.!?]{{0,40}}:(?:\s|$)
    | ^\W{{0,2}}(?:\w{{1,20}}\ )?
        (?:readme|comment|reviewer|\w{{0,9}}bot|copilot|coderabbit|output|\w{{1,30}}\.md):(?:\s|$)""",
    re.VERBOSE | re.IGNORECASE,
)
_INTRODUCING_LINE = re.compile(
    r"""[^.]{0,40}\b(?:this|these|another|following|here(?:['’]?s|\ is))\ (?:\w{1,12}\ ){0,2}
        (?:comments?|feedback|review|findings?|readme|\w{1,30}\.md)[?.]?\s{0,4}$""",
    re.VERBOSE | re.IGNORECASE,
)
_OWN_WORDS = re.compile(r"\bI(?:['’]ve| have)? (?:\w{1,12} )?$", re.IGNORECASE)
_MACHINE_LINE = re.compile(
    r"""[>|│┃$%❯➜+{}] | //|/\*|\#|--\  | \[?\d{4}-\d\d-\d\d[T\ ]\d | \[?\d\d:\d\d:\d\d
    | \[?(?:ERROR|WARN(?:ING)?|INFO|DEBUG|FATAL|FAIL(?:ED)?|PASS(?:ED)?|TRACE)\b
    | (?:[Ee]rror|[Ww]arning|fatal|panic|hint|help|remote|usage|Usage)(?:\[\w{1,12}\])?:
    | [\w.]{1,80}(?:Error|Exception|Warning): | npm\ (?:ERR|WARN|warn|error|notice)
    | (?:SELECT|INSERT|UPDATE|CREATE|ALTER)\ | [A-Z]{1,8}[\w-]{0,12}\d:\s
    | [A-Z]\w{1,20}/\w{1,40}:\s
    | Traceback\ \( | at\ \S{1,200}\ ?\( | \S{1,200}\.\w{1,6}:\d{1,6}[:\s] | E\ {3}""",
    re.VERBOSE,
)


def typed_lines(message: str) -> Iterator[tuple[int, int]]:
    """The start and end of each line, or part of one, that is in the user's own words."""
    closing = ""
    introduced = False
    for match in islice(_LINE.finditer(message), _MOST_LINES):
        raw = match.group()
        line = raw.strip()
        if closing:
            closing = "" if closing in line else closing
            continue
        if not line:
            continue
        if block := _FENCE.search(raw) or _OPENING_TAG.match(raw, len(raw) - len(raw.lstrip())):
            mark = f"</{block[1]}>" if block.lastindex else block.group()
            closing = "" if mark in raw[block.end() :] else mark
            raw = raw[: block.start()]
            line = raw.strip()
        if len(raw) > _LONGEST_TYPED_LINE:
            continue
        if _DOCUMENT_START.match(line) or _TITLE.match(message, match.start()):
            return
        listed = _LIST_MARK.match(raw)
        if not line or _MACHINE_LINE.match(line) or (raw.startswith(("   ", "\t")) and not listed):
            # What was introduced is marked off, so the user's words can resume after it.
            introduced = introduced and not (block or _MACHINE_LINE.match(line))
            continue
        if introduced:
            return
        start = listed.end() if listed else 0
        lead = _INTRODUCING_LINE.match(raw) or (_INTRODUCTION.search(raw) if ":" in raw else None)
        if lead and not _OWN_WORDS.search(raw[: lead.start()]):
            yield match.start() + start, match.start() + max(start, lead.start())
            if raw[lead.end() :].strip():
                return
            introduced = not block
        else:
            yield match.start() + start, match.start() + len(raw)
