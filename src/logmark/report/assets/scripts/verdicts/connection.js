// Under `logmark view`, each verdict goes to the server, which saves it and answers with the new ranking.

const TYPING_PAUSE = 300, POLL = 1500;
const unsent = new Map(); // by moment, the fields that were changed
let revision = log.revision, sending = false, pause = 0;
let trouble = ""; // why the server cannot be used, if so

async function ask(path, options) {
  try {
    const response = await fetch(`${path}${location.search}&known=${revision}`, options);
    trouble = response.ok ? "" : (await response.text()) || "Another viewer has taken this address.";
    return response.status === 204 ? {} : response.ok ? await response.json() : null;
  } catch {
    trouble = "The viewer has stopped.";
    return null;
  }
}

function receive(answer, moment) {
  if (answer?.revision > revision) {
    // A later `find` has replaced the run.
    if (answer.run !== ranking.run) return unsent.size || sending ? undefined : location.reload();
    revision = answer.revision;
    useRanking(answer);
  } else if (!moment) return $("advice").querySelector("b") || trouble ? drawTray() : undefined;
  announce("verdicts", moment);
}

function queue(moment, change) {
  unsent.set(moment, { ...unsent.get(moment), ...change });
  clearTimeout(pause);
  if ("name" in change) pause = setTimeout(send, TYPING_PAUSE);
  else send();
}

// One at a time, so that they arrive in order. One that fails stays, and goes with the next.
async function send() {
  if (sending || !unsent.size) return;
  const [[moment, change]] = unsent, { entity, start, end } = moment;
  sending = true;
  const answer = await ask("verdict", { method: "POST", keepalive: true, body: JSON.stringify({ entity, start, end, ...change }) });
  sending = false;
  if (answer && unsent.get(moment) === change) {
    unsent.delete(moment);
    records = records.filter((record) => record !== recordOf.get(moment));
    recordOf.delete(moment);
  }
  receive(answer, moment);
  if (answer) send();
}

// For what other tabs say.
async function poll() {
  if (unsent.size) await send();
  else if (!document.hidden) receive(await ask("ranking"));
}

function startConnection() {
  setInterval(() => trouble || unsent.size || poll(), POLL);
  addEventListener("focus", poll);
  document.addEventListener("visibilitychange", poll);
  addEventListener("beforeunload", (event) => {
    send();
    if (unsent.size > 1 || (unsent.size && trouble)) event.preventDefault();
  });
}
