// Saving and undoing. Edits reach the server one at a time, in the order in which they were made.

const MOST_UNDOS = 200;
const undoDetails = new Map(); // by entry, what lets the screen that made an edit show it undone
let lastTurn = Promise.resolve();

function inTurn(task) {
  endAlarm("");
  app.unsaved += 1;
  lastTurn = lastTurn.then(task).catch((error) => raiseAlarm(error.message)).finally(() => {
    app.unsaved -= 1;
    checkPulse();
  });
}

// Returns the reply once the edit is on the disk. Or else it says why not, and returns null.
async function post(name, body, retry) {
  try {
    const content = JSON.stringify({ tab: TAB, since: app.overview.revision, ...body });
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: content };
    const reply = await (await ask(`/api/${name}`, {}, options)).json();
    app.savedRevision = reply.entry ?? app.savedRevision;
    return reply;
  } catch (error) {
    closeDialogs(); // they would cover the alarm
    tell("Not saved", true);
    const screen = app.screen;
    raiseAlarm(`Not saved. ${error.message}`, { retry: () => screen === app.screen && retry() });
    return null;
  }
}

// `begin` runs at once, so that a screen can keep a second press from repeating the edit.
// Then either `done` gets the reply, or `failed` is called.
function save(name, body, steps = {}) {
  steps.begin?.();
  inTurn(async () => {
    const reply = await post(name, body, () => save(name, body, steps));
    await (reply ? steps.done?.(reply) : steps.failed?.());
  });
}

// For an edit that leads to another screen. Nothing can be done on the old one meanwhile.
// `then` gets the reply when the overview shows the edit, and may return the next route.
function saveAndLeave(name, body, then) {
  save(name, body, {
    begin: () => freezeScreen(true),
    failed: () => freezeScreen(false),
    async done(reply) {
      await refreshOverview().finally(() => freezeScreen(false));
      history.replaceState(null, "", then(reply) ?? location.hash);
      await showScreen();
    },
  });
}

// Notes a saved edit. `asked` holds its photo by the screen that asked about it.
function noteEdit(reply, text, { asked = {}, ...detail } = {}) {
  const taken = reply.taken?.length;
  const clash = taken ? `${countOfItems(taken)} kept the label that another tab gave.` : "";
  tell(reply.entry ? `Saved: ${text}. ${clash}` : clash || "Nothing changed.", Boolean(taken));
  if (!reply.entry) return;
  undoDetails.set(reply.entry, detail);
  setUndos([...memory.undos, { entry: reply.entry, text, asked }].slice(-MOST_UNDOS));
}

function setUndos(undos) {
  remember({ undos });
  drawUndo();
}

function drawUndo() {
  const last = memory.undos.at(-1) ?? app.overview.progress?.last_earlier;
  Object.assign(byId("undo"), { disabled: !last, title: last ? `Undo: ${last.text}` : "" });
}

// Returns whether the edit no longer stands. It must be called in turn.
async function takeBack({ entry }, retry) {
  if (!await post("undo", { entry }, retry)) return false;
  setUndos(memory.undos.filter((each) => each.entry !== entry));
  return true;
}

async function undoEdit(edit) {
  if (!await takeBack(edit, () => inTurn(() => undoEdit(edit)))) return;
  tell(`Undone: ${edit.text}.`);
  const details = undoDetails.get(edit.entry) ?? {};
  const isShown = details.isTally || app.screen?.showUndone?.(details); // the overview has the tallies
  remember({ asked: { ...memory.asked, ...edit.asked } });
  await refreshOverview();
  if (!isShown) await showScreen();
}

// A tab takes back its own edits, and then those of earlier reviews. Another tab's stay.
function undo() {
  inTurn(async () => {
    if (memory.undos.length) return undoEdit(memory.undos.at(-1));
    const earlier = app.overview.progress.last_earlier;
    if (earlier) confirmDialog("Undo an edit from an earlier review?", earlier.text, "Undo it", () => inTurn(() => undoEdit(earlier)));
  });
}
