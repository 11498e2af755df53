// The frame around the screens: routes, keys, and news from the server.

const SCREENS = new Map([["questions", questionsScreen], ["classes", classesScreen], ["doubts", doubtsScreen],
  ["audit", auditScreen], ["files", filesScreen], ["similar", similarScreen]]);
const KEYS = [
  ["Everywhere", [["[ ]", "Previous and next screen"], ["Ctrl+Z", "Undo this tab's last edit"], ["?", "These keys"]]],
  ["Questions, doubts and the audit", [["1 to 9", "Choose a name"], ["a to z, /", "Type a name; Tab completes it"],
    ["0", "Can't tell"], ["Space", "Enlarge; then Z zooms"]]],
  ["Classes", [["Arrows", "Move; with Shift, select a range"], ["X, Esc", "Select one; select none"], ["Space", "Enlarge"],
    ["R", "Right up to here"], ["C, M, S, D", "Confirm, move, split off or discard the selection"], ["F", "Find similar photos"],
    ["N, G, E", "Name, merge or discard the whole class"], ["J, K", "Next and previous class"],
    ["V", "Confirmed photos, or those to check"], ["B, L", "Stack bursts or not; sort again"], ["+ −", "Size of the tiles"]]],
];
const links = [...document.querySelectorAll("nav a")];
let [showings, pulseTimer, isChecking, isLost] = [0, null, false, false];

function routeTo(screen, parameters) {
  return `#${screen}?${new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== null))}`;
}

async function showScreen() {
  const [route, query] = location.hash.slice(1).split("?");
  const name = SCREENS.has(route) ? route : "questions";
  const showing = (showings += 1);
  if (name !== "classes") listed = [];
  app.screen = { onKey: () => true }; // no key may act on a screen that is about to go
  const screen = await SCREENS.get(name)(new URLSearchParams(query));
  if (showing !== showings) return;
  app.screen = screen;
  byId("screen").replaceChildren(screen.element);
  screen.onShown?.();
  for (const link of links) link.ariaCurrent = link.hash === `#${name === "similar" ? "classes" : name}` ? "page" : null;
  document.activeElement.blur(); // so that Space goes to the screen, and not to the last button
}

async function chooseBatch(batch, route = location.hash) {
  app.batch = batch;
  listed = [];
  await refreshOverview();
  history.pushState(null, "", route);
  await showScreen();
}

function drawHeader() {
  const { doubts, batches } = app.overview;
  Object.assign(byId("doubt-count"), { textContent: doubts, hidden: !doubts });
  const menu = byId("batch");
  if (menu.length !== batches.length + 1) {
    menu.replaceChildren(new Option("All photos", ""), ...batches.map((_, batch) => new Option(batchName(batch), batch)));
  }
  Object.assign(menu, { value: app.batch ?? "", hidden: !batches.length });
}

function describeArrivals({ added, gone, unreadable }) {
  return [added ? `Added ${countOfItems(added)}.` : "There are no new photos.",
    gone ? `${countOf(gone, "photo is", "photos are")} gone or moved.` : "",
    unreadable ? `${countOf(unreadable, "file")} cannot be read; the report lists them.` : ""].join(" ").trim();
}

function drawNews(news) {
  const moved = news.moved ? `${countOfItems(news.moved)} changed class` : "no photo changed class";
  const text = news.looked ? describeArrivals(news) : `Last fit: ${moved}.`;
  Object.assign(byId("news"), { hidden: false, textContent: text, disabled: !news.moved });
  const rows = news.moves.map(([from, to, count]) => [from || "discarded", to || "discarded", number(count)]);
  byId("news").onclick = () => openDialog("What the last fit changed",
    muted(`In all, ${moved}. Your own labels never do.`, "p"), table(["From", "To", "Photos"], rows),
    button("Close", () => byId("dialog").close()));
}

async function checkPulse() {
  clearTimeout(pulseTimer);
  if (isChecking) return;
  isChecking = true;
  const before = app.pulse;
  try {
    app.pulse = await read("pulse");
    endAlarm("lost");
    isLost = false;
    const { revision, fits, guesses, step, news, trouble } = app.pulse;
    if (revision !== app.overview.revision || fits !== before.fits || guesses !== before.guesses) await refreshOverview();
    byId("step").textContent = step;
    if (trouble && trouble !== before.trouble && byId("alarm").hidden) {
      raiseAlarm(`Your answers are saved, but the work in the background failed. ${trouble}`,
        { cause: "trouble", retry: () => save("refit", {}, () => { app.pulse.trouble = ""; }) });
    }
    if (!trouble) endAlarm("trouble");
    if (fits !== before.fits) {
      drawNews(news);
      app.screen?.showFit?.();
    }
    app.screen?.showPulse?.();
  } catch (error) {
    if (!isLost && byId("alarm").hidden) raiseAlarm(`Nothing can be saved. ${error.message}`, { cause: "lost" });
    isLost = true;
  }
  isChecking = false;
  pulseTimer = setTimeout(checkPulse, app.pulse.step ? 500 : 1500);
}

function showKeys() {
  openDialog("Keys", ...KEYS.flatMap(([title, keys]) => [make("h3", {}, title),
    make("dl", {}, ...keys.flatMap(([key, effect]) => [make("dt", {}, key), make("dd", {}, effect)]))]),
  button("Close", () => byId("dialog").close()));
  byId("dialog").scrollTop = 0;
}

function onKey(event) {
  const isTyping = event.target.matches("select, input, textarea");
  const isCommand = event.metaKey || (event.ctrlKey && !event.altKey); // AltGr counts as both
  if (isCommand && event.key === "z" && !(isTyping && event.target.value)) undo();
  else if (isCommand || isTyping || (event.key === " " && event.target.matches("button"))) return false;
  else if (event.key === "?") showKeys();
  else if (event.key === "[" || event.key === "]") {
    const at = links.findIndex((link) => link.ariaCurrent);
    location.hash = links.at((at + (event.key === "]" ? 1 : -1)) % links.length).hash;
  } else return !event.altKey && app.screen?.onKey?.(event);
  return true;
}

addEventListener("keydown", (event) => {
  if (!event.defaultPrevented && !document.querySelector("dialog[open]") && onKey(event)) event.preventDefault();
});
// A button that kept the focus after a click would be pressed again by Space.
addEventListener("click", (event) => { if (event.detail) event.target.closest("button")?.blur(); });
addEventListener("hashchange", showScreen);
addEventListener("beforeunload", (event) => { if (app.isSaving) event.preventDefault(); });
byId("dialog").onclick = ({ target, clientX: x, clientY: y }) => {
  const { left, right, top, bottom } = byId("dialog").getBoundingClientRect();
  if (target === byId("dialog") && (x < left || x > right || y < top || y > bottom)) target.close();
};
byId("undo").onclick = undo;
byId("help").onclick = showKeys;
byId("batch").onchange = ({ target }) => chooseBatch(target.value === "" ? null : Number(target.value));
byId("title").textContent = data.title;
document.title = `${data.title}: review`;
setUndos(app.undos);
tell("Each answer is saved at once.");
checkPulse().then(showScreen);
