// The way to the server: reading, saving and undoing, and saying so when that fails.

const TOKEN = new URLSearchParams(location.search).get("token");
const TAB = crypto.randomUUID();
const UNDO_KEY = `undo ${TOKEN}`;
const MOST_UNDOS = 200;
const STOPPED = "owcd review is not running. Start it again, and open the address that it prints.";

const app = {
  batch: null, // of added photos, or null for all
  overview: { piles: [], batches: [], revision: -1 },
  pulse: { fits: 0, step: "" },
  screen: null,
  isSaving: false,
  undos: JSON.parse(sessionStorage.getItem(UNDO_KEY)) ?? [],
};

function address(path, parameters = {}) {
  const given = Object.entries({ token: TOKEN, ...parameters }).filter(([, value]) => value !== null);
  return `${path}?${new URLSearchParams(given)}`;
}

async function ask(url, options) {
  const response = await fetch(url, options).catch(() => { throw new Error(STOPPED); });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const read = async (name, parameters) =>
  (await ask(address(`/api/${name}`, { batch: app.batch, ...parameters }))).json();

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
  raiseAlarm(event.reason.message);
});

function tell(text, isWarning = false) {
  Object.assign(byId("saved"), { textContent: text, className: isWarning ? "warning" : "" });
}

// Calls `then` with the reply once the edit is on the disk. Until then the screen stays as it is,
// and further edits are ignored, since they would be meant for what comes next.
async function save(name, body, then) {
  if (app.isSaving) return;
  app.isSaving = true;
  let reply;
  try {
    const content = JSON.stringify({ tab: TAB, since: app.overview.revision, ...body });
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: content };
    reply = await (await ask(address(`/api/${name}`), options)).json();
  } catch (error) {
    tell("Not saved", true);
    const screen = app.screen;
    return raiseAlarm(`Not saved. ${error.message}`, { retry: () => screen === app.screen && save(name, body, then) });
  } finally {
    app.isSaving = false;
  }
  endAlarm("");
  await then(reply);
  checkPulse();
}

// Notes a saved edit. `detail` lets the screen show it undone.
function noteEdit(reply, text, detail = {}) {
  const taken = reply.taken?.length;
  const clash = taken ? `${countOfItems(taken)} kept the label that another tab gave.` : "";
  tell(reply.entry ? `Saved: ${text}. ${clash}` : clash || "Nothing changed.", Boolean(taken));
  if (reply.entry) setUndos([...app.undos, { entry: reply.entry, text, ...detail }].slice(-MOST_UNDOS));
}

function setUndos(undos) {
  app.undos = undos;
  sessionStorage.setItem(UNDO_KEY, JSON.stringify(undos.map(({ entry, text, name }) => ({ entry, text, name }))));
  Object.assign(byId("undo"), { disabled: !undos.length, title: undos.length ? `Undo: ${undos.at(-1).text}` : "" });
}

// A tab takes back its own edits alone.
function undo() {
  const last = app.undos.at(-1);
  if (!last) return;
  save("undo", { entry: last.entry }, async () => {
    setUndos(app.undos.filter((each) => each !== last));
    tell(`Undone: ${last.text}.`);
    await refreshOverview();
    if (!app.screen.showUndone?.(last)) await showScreen();
  });
}

async function refreshOverview() {
  const batch = app.batch;
  const overview = await read("overview");
  if (batch !== app.batch || overview.revision < app.overview.revision) return;
  app.overview = overview;
  drawHeader();
  app.screen?.showOverview?.();
}

function keyHint(key) {
  return make("kbd", { ariaHidden: true }, key);
}

function button(text, onclick, { key, ...properties } = {}) {
  return make("button", { onclick, ...properties, ariaKeyShortcuts: key ?? null }, text, key ? keyHint(key) : "");
}

function openDialog(title, ...content) {
  const dialog = byId("dialog");
  dialog.ariaLabel = title;
  dialog.replaceChildren(make("h2", {}, title), ...content);
  if (!dialog.open) dialog.showModal();
}

function confirmDialog(title, text, action, then) {
  const close = () => byId("dialog").close();
  openDialog(title, make("p", {}, text), make("div", { className: "row" },
    button(action, () => { close(); then(); }, { className: "primary" }), button("Cancel", close)));
}
