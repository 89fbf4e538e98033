"""Forwards an agent's event to the daemon and prints the reply: talaria_hook.py EVENT AGENT

It is compiled afresh for every prompt, so it is short, loads only modules written in C and parses
no JSON. All else is in talaria_rescue.py, which is read only when the daemon does not answer.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import sys

# Each event's route and deadline in seconds, a little inside what the agents are told to allow.
EVENTS = {
    "SessionStart": ("session-start", 4),
    "UserPromptSubmit": ("user-prompt-submit", 4),
    "Stop": ("stop", 2),
    "PreCompact": ("pre-compact", 2),
    "SessionEnd": ("session-end", 2),
}


def post(route: str, agent: str, event: bytes) -> tuple[bool, bytes]:
    connection = _socket.socket(_socket.AF_UNIX)
    connection.connect("socket")
    token = posix.read(posix.open("../token", 0), 256).strip().decode()
    head = (
        f"POST /control/v1/{route} HTTP/1.0\r\nHost: localhost\r\nX-Talaria-Hook: {agent}\r\n"
        f"Authorization: Bearer {token}\r\nContent-Length: {len(event)}\r\n\r\n"
    )
    connection.sendall(head.encode() + event)
    reply = b"".join(iter(lambda: connection.recv(65536), b""))
    return reply[9:12] == b"200", reply.partition(b"\r\n\r\n")[2]


def main() -> bytes:
    script, name, agent = sys.argv
    route, seconds = EVENTS[name]
    _signal.signal(_signal.SIGALRM, _signal.default_int_handler)
    _signal.alarm(seconds)
    event = sys.stdin.buffer.read()
    if b"TALARIA_CURATOR" in posix.environ:  # Our own model call is no session of the user's.
        return b""
    # The socket is named from its folder, since a home's full path can be too long for one.
    posix.chdir(script.rpartition("/")[0] or ".")
    try:
        answered, reply = post(route, agent, event)
        if answered:
            return reply
        late = False
    except (OSError, KeyboardInterrupt) as error:
        reply, late = b"", isinstance(error, KeyboardInterrupt)
    sys.path.append(".")
    from talaria_rescue import rescue

    return rescue(name, event, reply, late, lambda: post(route, agent, event))


try:
    sys.stdout.buffer.write(main())
    sys.stdout.buffer.flush()
finally:
    posix._exit(0)  # Whatever happened, and without the cost of shutting the interpreter down.
