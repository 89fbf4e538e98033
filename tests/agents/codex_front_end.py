"""A client of `codex app-server`: list the hooks, or play one turn in legacy history mode."""

import json
import os
import subprocess
import sys

server = subprocess.Popen(
    ["codex", "app-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
)


def wait_for(key, value):
    return next(message for message in map(json.loads, server.stdout) if message.get(key) == value)


def call(method, **params):
    print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin)
    server.stdin.flush()
    answer = wait_for("id", method)
    return answer["result"] if "result" in answer else sys.exit(answer)


client = {"name": "test", "version": "1"}
call("initialize", clientInfo=client, capabilities={"experimentalApi": True})
if sys.argv[1] == "hooks":
    print(json.dumps(call("hooks/list", cwds=[os.getcwd()])["data"][0]["hooks"]))
else:
    model, prompt = sys.argv[2:]
    thread = call("thread/start", model=model, historyMode="legacy")["thread"]
    call("turn/start", threadId=thread["id"], input=[{"type": "text", "text": prompt}])
    wait_for("method", "turn/completed")
server.stdin.close()
sys.exit(server.wait())
