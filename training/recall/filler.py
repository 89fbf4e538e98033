"""Generated text that is relevant to nothing: other teams' notes, and pasted output."""

import random

_TEAMS = (
    "aviary, bakery, canal, dairy, foundry, greenhouse, harbour, kiln, laundry, museum, orchard, "
    "quarry, railway, sawmill, tannery, vineyard, windmill, aquarium, brewery, observatory"
)
_PARTS = (
    "roster, tally, planner, gauge, kiosk, almanac, labeller, dispatcher, register, signboard, "
    "timetable, inspector, conveyor, turnstile, catalogue, sorter, thermostat, logbook"
)
_FACTS = (
    "The {team} {part} keeps {n} rows per sheet and is owned by the {other} group.",
    "Restart the {team} {part} after editing {team}/{part}.ini, since it reads the file once.",
    "The {part} at the {team} showed stale totals until its {piece} was recalibrated.",
    "Requests to the {team} {part} service are queued for {n} seconds behind the {piece}.",
    "Use {team}_{part}_{n} as the label when the {other} {piece} hands over a batch.",
    "Version {n} of the {team} {part} dropped the weekly digest that the {other} relied on.",
    "Check the {piece} before the {team} {part} opens, and write the reading on form {n}.",
    "The {team} {part} failed with code {n} when the {other} sent an empty {piece} record.",
    "Staff at the {team} prefer the {part} sorted by shelf, with the {piece} listed last.",
    "A job copies the {team} {part} to the {other} every {n} minutes and skips blank fields.",
)
_OUTPUT = (
    "2026-03-04T10:{n:02}:11Z INFO {team}.{part} handled item={n} elapsed={n}ms",
    "    at {team}.{part}.invoke({part}.java:{n})",
    "    {part}[{n}] = lookup({team}, {n});",
    "[{n}/60] Compiling {team}-{part} v0.{n}.1",
)


def memories(count: int, chance: random.Random) -> list[str]:
    made = []
    for _ in range(count):
        slots = _slots(chance)
        title = "{team} {part}\n".format(**slots).capitalize() if chance.random() < 0.5 else ""
        facts = chance.sample(_FACTS, chance.randint(1, 2))
        made.append(title + " ".join(facts).format(**slots))
    return made


def paste(request: str, chance: random.Random) -> str:
    """A request before or after a few hundred lines of output."""
    line = chance.choice(_OUTPUT)
    output = "\n".join(line.format(**_slots(chance)) for _ in range(300))
    return f"{request}\n\n{output}" if chance.random() < 0.5 else f"{output}\n\n{request}"


def _slots(chance: random.Random) -> dict[str, object]:
    team, other = chance.sample(_TEAMS.split(", "), 2)
    part, piece = chance.sample(_PARTS.split(", "), 2)
    return {"team": team, "other": other, "part": part, "piece": piece, "n": chance.randint(2, 59)}
