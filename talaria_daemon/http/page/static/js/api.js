// Talks to the daemon. The session is in sessionStorage, which no other port or site can read.

export class Refusal extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

async function post(route, secret, body = {}) {
  let response, reply;
  try {
    response = await fetch(`/ui/api/${route}`, {
      method: "POST",
      credentials: "omit",
      headers: { "Content-Type": "application/json", "X-Talaria-Page": secret ?? "" },
      body: JSON.stringify(body),
    });
    reply = await response.json();
  } catch {
    throw new Refusal("unavailable", "The daemon did not answer. Run `talaria ui` to start it.");
  }
  if (!response.ok) throw new Refusal(reply.code, reply.message);
  return reply;
}

export const workspace = {
  get id() {
    return sessionStorage.getItem("workspace") ?? "global";
  },
  set id(id) {
    sessionStorage.setItem("workspace", id);
  },
};

export const isSignedIn = () => sessionStorage.getItem("session") !== null;

export async function signIn(code) {
  sessionStorage.setItem("session", (await post("sign-in", code)).session);
}

export async function signOut() {
  const session = sessionStorage.getItem("session");
  sessionStorage.removeItem("session");
  await post("sign-out", session);
}

/** Run one of the daemon's operations, in the chosen workspace unless another is named. */
export const call = (name, args = {}, workspace_id = workspace.id) =>
  post(name, sessionStorage.getItem("session"), { arguments: args, workspace_id });

/** A `call` that never settles once a newer one has begun, so a slow reply cannot win. */
export function latestOnly() {
  let newest = 0;
  return async (name, args) => {
    const mine = ++newest;
    const reply = await call(name, args);
    return mine === newest ? reply : new Promise(() => {});
  };
}
