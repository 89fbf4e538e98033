"""A front end for Claude Code that interjects, rejects an edit and answers a question."""

import json
import subprocess
import sys

PROMPT, INTERJECTION, REJECTION, ANSWER = sys.argv[1:]
STREAMS = ["--input-format=stream-json", "--output-format=stream-json", "--verbose"]
claude = subprocess.Popen(
    ["claude", "-p", *STREAMS, "--permission-prompt-tool=stdio", "--permission-mode=default"],
    stdin=subprocess.PIPE,
    stdout=subprocess.PIPE,
    text=True,
)


def send(message):
    print(json.dumps(message), file=claude.stdin, flush=True)


def say(text):
    send({"type": "user", "message": {"role": "user", "content": text}})


def decide(request):
    given = request["input"]
    if request["tool_name"] == "Write":
        refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed,"
        return {"behavior": "deny", "message": f"{refusal} the user said:\n{REJECTION}"}
    if request["tool_name"] == "AskUserQuestion":
        given["answers"] = {given["questions"][0]["question"]: ANSWER}
    else:
        say(INTERJECTION)
    return {"behavior": "allow", "updatedInput": given}


say(PROMPT)
for line in claude.stdout:
    message = json.loads(line)
    if message["type"] == "control_request":
        answer = {"request_id": message["request_id"], "response": decide(message["request"])}
        send({"type": "control_response", "response": {"subtype": "success", **answer}})
    elif message["type"] == "result":
        claude.stdin.close()
sys.exit(claude.wait())
