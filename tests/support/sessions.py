"""Agents' sessions, played without the agents: a transcript, the hooks, or both."""

import json
import time
import uuid
from datetime import UTC, datetime

from tests.support.daemon import git

DAY = 86400


class Session:
    """`say`, `reply` and `run` only write the transcript. `turn` also fires the hooks."""

    def __init__(self, talaria, agent="codex", *, cwd=None, days_ago=None):
        self.talaria, self.agent, self.cwd = talaria, agent, cwd or talaria.repo
        self.id, self._shift = str(uuid.uuid4()), (days_ago or 0) * DAY
        self.branch = git(self.cwd, "branch", "--show-current").strip()
        name = {
            "codex": f".codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{self.id}.jsonl",
            "claude": f".claude/projects/project/{self.id}.jsonl",
        }[agent]
        self.path = talaria.user_home / name
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if agent == "codex":
            header = {"id": self.id, "cwd": str(self.cwd), "git": {"branch": self.branch}}
            self._write({"type": "session_meta", "payload": header | {"source": "cli"}})

    def say(self, text):
        return self._prose("UserMessage", "user", text)

    def reply(self, text):
        return self._prose("AgentMessage", "assistant", text)

    def run(self, command, exit_code=0, output=""):
        id = uuid.uuid4().hex
        if self.agent == "codex":
            result = {"exit_code": exit_code, "aggregated_output": output}
            return self._item(type="CommandExecution", id=id, command=command, **result)
        call = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}
        content = f"Exit code {exit_code}\n{output}" if exit_code else output
        result = {"type": "tool_result", "tool_use_id": id, "content": content}
        self._message("assistant", call)
        return self._message("user", result | {"is_error": bool(exit_code)})

    def fire(self, event, **fields):
        where = {"session": self.id, "cwd": self.cwd, "transcript_path": str(self.path)}
        return self.talaria.hook(event, agent=self.agent, **where | fields)

    def prompt(self, text):
        """Gives what was injected."""
        output = self.fire("UserPromptSubmit", prompt=text)
        self.say(text)
        return output.get("hookSpecificOutput", {}).get("additionalContext", "")

    def stop(self, reply="Done."):
        self.reply(reply).fire("Stop", last_assistant_message=reply)
        self.talaria.settle()
        return self

    def turn(self, text, reply="Done."):
        context = self.prompt(text)
        self.stop(reply)
        return context

    def end(self):
        self.fire("SessionEnd", reason="other")
        self.talaria.settle()
        return self

    def _prose(self, item, role, text):
        if self.agent == "codex":
            return self._item(type=item, content=[{"type": "text", "text": text}])
        return self._message(role, {"type": "text", "text": text})

    def _item(self, **item):
        payload = {"type": "item_completed", "item": item}
        return self._write({"type": "event_msg", "payload": payload})

    def _message(self, role, block):
        where = {"cwd": str(self.cwd), "gitBranch": self.branch}
        return self._write({"type": role, "message": {"content": [block]}, **where})

    def _write(self, line):
        at = datetime.fromtimestamp(time.time() - self._shift, UTC).isoformat()
        with self.path.open("a") as file:
            file.write(json.dumps({"timestamp": at, **line}) + "\n")
        return self
