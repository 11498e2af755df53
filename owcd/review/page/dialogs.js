// Buttons and dialogs, and the rule that a double click is one click.

const GLANCE_MS = 350; // no one takes in a new picture and answers it sooner
const DOUBLE_TAP_PIXELS = 30;
const MOST_SHOWN = 7; // pictures in a dialog
let lastClick = { time: -Infinity };

// The first click may have put something else under the pointer. Not all browsers count taps.
addEventListener("click", (event) => {
  if (!event.detail) return; // it was a key
  const before = lastClick;
  lastClick = { time: performance.now(), x: event.clientX, y: event.clientY, area: event.target.closest(".repeats") };
  const isNear = Math.hypot(lastClick.x - before.x, lastClick.y - before.y) < DOUBLE_TAP_PIXELS;
  const isSecond = event.detail > 1 || (isNear && lastClick.time - before.time < GLANCE_MS);
  if (isSecond && !(lastClick.area && lastClick.area === before.area)) {
    event.preventDefault();
    event.stopPropagation();
    lastClick.area = null;
  }
  event.target.closest("button")?.blur(); // or else Space would press it again
}, { capture: true });

// Only moving and deleting go on while a key is held down.
addEventListener("keydown", (event) => {
  if (event.repeat && !/^(Arrow|Page|Backspace|Delete|Tab)/.test(event.key)) {
    event.preventDefault();
    event.stopPropagation();
  }
}, { capture: true });

function keyHint(key) {
  return make("kbd", { ariaHidden: true }, key);
}

function button(text, onclick, { key, ...properties } = {}) {
  return make("button", { onclick, ...properties, ariaKeyShortcuts: key ?? null }, text, key ? keyHint(key) : "");
}

// A command is { text, key, run }, and has no `run` while it cannot be used.
const commandButton = ({ text, key, run, className = "" }) => button(text, run, { key, className, disabled: !run });

function runCommand(commands, event) {
  const command = commands.find(({ key }) => key === event.key.toUpperCase());
  command?.run?.();
  return Boolean(command);
}

function openDialog(title, ...content) {
  const dialog = byId("dialog");
  dialog.ariaLabel = title;
  dialog.close(); // so that the new content gets the focus
  dialog.replaceChildren(make("h2", {}, title), ...content);
  dialog.showModal();
}

function closeDialogs() {
  byId("dialog").close();
  byId("viewer").close();
}

// A button that closes the dialog, and then calls `then`.
function dialogButton(text, then = () => {}, className = "") {
  return button(text, () => { byId("dialog").close(); then(); }, { className });
}

// Shows what an action is about to land on.
function pictureRow(photos) {
  if (!photos.length) return "";
  const more = photos.length - MOST_SHOWN;
  return make("div", { className: "row pictures" },
    ...photos.slice(0, MOST_SHOWN).map(({ id }) => cover({ cover: id })), more > 0 ? muted(`+${number(more)}`) : "");
}

function confirmDialog(title, text, action, then, photos = []) {
  openDialog(title, pictureRow(photos), make("p", {}, text),
    make("div", { className: "row" }, dialogButton(action, then, "primary"), dialogButton("Cancel")));
}

// Asks which of several things was meant. Each of `choices` is { text, photos, run }.
function chooseDialog(title, choices) {
  openDialog(title, ...choices.map(({ text, photos, run }) => {
    const choice = dialogButton(text, run, "choice");
    choice.append(pictureRow(photos));
    return choice;
  }), dialogButton("Cancel"));
}

byId("dialog").onclick = ({ target, clientX: x, clientY: y }) => {
  const { left, right, top, bottom } = byId("dialog").getBoundingClientRect();
  if (target === byId("dialog") && (x < left || x > right || y < top || y > bottom)) target.close();
};
