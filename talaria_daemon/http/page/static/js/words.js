// The daemon's codes and times, in a person's words.

export const KINDS = {
  state: "Fact",
  procedure: "Procedure",
  failure: "Failure",
  standing_instruction: "Instruction",
};

export const TRUST = {
  verified: ["Verified", "You vouched for it. Served at session start and on relevant prompts."],
  generated: ["Unconfirmed", "Learned automatically. Served on relevant prompts, with that label."],
  unverified: ["Unverified", "It came from outside. No agent sees it until you confirm it."],
};

export const ORIGINS = {
  add: "Added by you",
  remember: "From your “remember:” prompt",
  capture: "Learned from a prompt",
  curator: "Learned by the model curator",
  repetition: "Learned from repetition",
  command: "Learned from a command",
  agent: "Written by an agent",
  mcp: "Written by an agent",
  proposal: "Proposed as an edit",
  import: "Imported",
  mirror: "From the mirror folder",
  api: "Written through the API",
};

export const DOUBTS = {
  quarantined: [
    "This seems to hold a secret",
    "It is not served. Edit the secret out, or purge it.",
  ],
  reported: ["An agent reported this as wrong", "Confirm it if it is right, or correct it."],
  conflict: [
    "These may contradict each other",
    "Until you decide, agents are told of the dispute.",
  ],
  proposal: ["Someone proposed an edit", "Your text stays as it is unless you accept."],
  stale: ["A file that this names is gone", "Confirm it if it still holds without the file."],
  unconfirmed: ["Is this right?", "Agents see it labelled as unconfirmed until you vouch for it."],
  unverified: ["Do you trust this?", TRUST.unverified[1]],
  unused: ["Still needed?", "No prompt has called for it in three months."],
};

export const OUTCOMES = {
  pinned: "pinned",
  open_failure: "an open failure",
  recent_or_used: "recent or often used",
  relevant: "relevant to the prompt",
  newer_of_a_pair: "the newer of two that conflict",
  offered_by_title: "too long, so offered by title",
  already_in_session: "the session already has it",
  over_count: "better ones took the places",
  over_budget: "no room left",
  below_relevance_floor: "not relevant enough",
  in_instructions_file: "already in the instructions file",
};

const AGENTS = { claude: "Claude Code", codex: "Codex" };
export const agentName = (agent) => AGENTS[agent] ?? (agent || "An API client");

export const number = (value) => value.toLocaleString("en");
export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

const format = (options) => {
  const formatter = new Intl.DateTimeFormat(undefined, options);
  return (at) => formatter.format(new Date(at));
};
export const day = format({ dateStyle: "medium" });
export const clock = format({ timeStyle: "short" });
export const moment = format({ dateStyle: "medium", timeStyle: "short" });

export function ago(at) {
  const minutes = Math.floor((Date.now() - new Date(at)) / 60000);
  if (minutes < 0 || minutes >= 14 * 1440) return day(at);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 1440) return `${counted(Math.floor(minutes / 60), "hour")} ago`;
  return `${counted(Math.floor(minutes / 1440), "day")} ago`;
}
