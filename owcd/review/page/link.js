// The way to the server, what this tab remembers, and saying so when something fails.

const TAB = crypto.randomUUID();
const MEMORY_KEY = `owcd ${data.secret.slice(0, 8)}`; // the folder's, whichever run serves it
const STOPPED = "owcd review is not running. Start it again, and this page will go on.";
let token = new URLSearchParams(location.search).get("token");

const app = {
  overview: { piles: [], batches: [], tallies: {}, revision: -1 },
  pulse: { fits: 0, step: "" },
  screen: null,
  unsaved: 0, // edits that are on their way
  savedRevision: -1, // of this tab's latest edit; anything that was read before it is stale
};
// This outlasts a reload, and a restart of the server.
const memory = {
  batch: null, // of added photos, or null for all
  undos: [],
  asked: {}, // by screen, the path of the photo that it showed last
  digits: {}, // see shortcuts.js
  ...JSON.parse(sessionStorage.getItem(MEMORY_KEY)),
};

function remember(changes) {
  sessionStorage.setItem(MEMORY_KEY, JSON.stringify(Object.assign(memory, changes)));
}

function address(path, parameters = {}) {
  const given = Object.entries({ token, ...parameters }).filter(([, value]) => value !== null);
  return `${path}?${new URLSearchParams(given)}`;
}

// As Access.token in tokens.py.
async function renewToken(run) {
  const bytes = (text) => new TextEncoder().encode(text);
  const key = await crypto.subtle.importKey("raw", bytes(data.secret), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const digest = new Uint8Array(await crypto.subtle.sign("HMAC", key, bytes(`${data.port} ${run}`)));
  token = [...digest.slice(0, 16)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  showToken();
}

// So that a reload works after a restart.
function showToken() {
  const url = new URL(location);
  url.searchParams.set("token", token);
  history.replaceState(null, "", url);
}

async function ask(path, parameters, options) {
  const send = () => fetch(address(path, parameters), options).catch(() => { throw new Error(STOPPED); });
  let response = await send();
  if (response.status === 403) {
    await renewToken(response.headers.get("Owcd-Run"));
    response = await send();
  }
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const read = async (name, parameters) => (await ask(`/api/${name}`, { batch: memory.batch, ...parameters })).json();

async function refreshOverview() {
  const { batch } = memory;
  const overview = await read("overview");
  if (batch !== memory.batch || overview.revision < Math.max(app.overview.revision, app.savedRevision)) return;
  app.overview = overview;
  drawHeader();
  drawProgress();
  app.screen?.showOverview?.();
}

// `cause` lets the alarm be taken down once that cause has gone.
function raiseAlarm(text, { cause = "", retry = null } = {}) {
  const alarm = byId("alarm");
  const [message, again, close] = alarm.children;
  message.textContent = text;
  Object.assign(again, { textContent: "Try again", hidden: !retry, onclick: () => { alarm.hidden = true; retry(); } });
  close.onclick = () => { alarm.hidden = true; };
  alarm.dataset.cause = cause;
  alarm.hidden = false;
}

function endAlarm(cause) {
  if (byId("alarm").dataset.cause === cause) byId("alarm").hidden = true;
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  raiseAlarm(event.reason.message, { cause: event.reason.message === STOPPED ? "lost" : "" });
});

function tell(text, isWarning = false) {
  Object.assign(byId("saved"), { textContent: text, title: text, className: isWarning ? "warning" : "" });
}
