// The frame around the screens: routes, keys, and news from the server.

const SCREENS = new Map([["questions", questionsScreen], ["classes", classesScreen], ["doubts", doubtsScreen],
  ["audit", auditScreen], ["files", filesScreen], ["similar", similarScreen]]);
const KEYS = [
  ["Everywhere", [["[ ]", "Previous and next screen"], ["Ctrl+Z", "Undo this tab's last edit"],
    ...(data.isSurvey ? [["+", "Count the animals in a question or an enlarged photo"]] : []), ["?", "These keys"]]],
  ["Questions, doubts and the audit", [["1 to 9", "Choose a name; each class keeps its digit"], ["a to z, /", "Type a name; Tab completes it"],
    ["↓, Enter", "Pick from all names, the likeliest first"], ["0", "Can't tell"], ["Space", "Enlarge; then Z zooms"]]],
  ["Classes", [["Arrows", "Move; with Shift, select a range"], ["X, Esc", "Select one; select none"], ["Space", "Enlarge; the actions then go to that photo"],
    ["R", "Right up to here, but for the selected"], ["C, M, S, D", "Confirm, move, split off or discard the selection"], ["F", "Find similar photos"],
    ["N, G, E", "Name, merge or discard the whole class"], ["J, K", "Next and previous class"],
    ["V", "Confirmed photos, or those to check"], ["B, L", "Stack bursts or not; sort again"], ["+ −", "Size of the tiles"]]],
];
const links = [...document.querySelectorAll("nav a")];
let [showings, pulseTimer, isChecking, isLost, isBehind] = [0, null, false, false, false];

function routeTo(screen, parameters) {
  return `#${screen}?${new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== null))}`;
}

// No click or key may act on a screen that is about to go.
function freezeScreen(isFrozen) {
  byId("screen").inert = isFrozen;
}

async function showScreen() {
  const [route, query] = location.hash.slice(1).split("?");
  const name = SCREENS.has(route) ? route : "questions";
  const showing = (showings += 1);
  if (name !== "classes") listed = [];
  showToken(); // Back may lead to an earlier run's token
  closeDialogs();
  freezeScreen(true);
  isBehind = true;
  const screen = await SCREENS.get(name)(new URLSearchParams(query)).finally(() => freezeScreen(showing !== showings && isBehind));
  if (showing !== showings) return;
  [app.screen, isBehind] = [screen, false];
  byId("screen").replaceChildren(screen.element);
  screen.onShown?.();
  for (const link of links) link.ariaCurrent = link.hash === `#${name === "similar" ? "classes" : name}` ? "page" : null;
  document.activeElement.blur(); // so that Space goes to the screen, and not to the last button
}

async function chooseBatch(batch, route = location.hash) {
  remember({ batch });
  listed = [];
  await refreshOverview();
  history.pushState(null, "", route);
  await showScreen();
}

function drawHeader() {
  const { doubts, batches } = app.overview;
  Object.assign(byId("doubt-count"), { textContent: doubts, hidden: !doubts });
  const menu = byId("batch");
  const names = ["All photos", ...batches.map((_, batch) => batchName(batch))];
  if (menu.textContent !== names.join("")) menu.replaceChildren(...names.map((name, at) => new Option(name, at ? at - 1 : "")));
  Object.assign(menu, { value: memory.batch ?? "", hidden: !batches.length });
  drawUndo();
}

async function checkPulse() {
  clearTimeout(pulseTimer);
  if (isChecking) return;
  isChecking = true;
  const before = app.pulse;
  try {
    app.pulse = await read("pulse");
    endAlarm("lost");
    const { revision, fits, guesses, step, trouble } = app.pulse;
    if (isLost || revision !== app.overview.revision || fits !== before.fits || guesses !== before.guesses) await refreshOverview();
    byId("step").textContent = step;
    if (trouble && trouble !== before.trouble && byId("alarm").hidden) {
      raiseAlarm(`Your answers are saved, but the work in the background failed. ${trouble}`,
        { cause: "trouble", retry: () => save("refit", {}, { done() { app.pulse.trouble = ""; } }) });
    }
    if (!trouble) endAlarm("trouble");
    if (fits > before.fits) app.screen?.showFit?.();
    if (isLost) retryPictures();
    if (isLost && isBehind) showScreen();
    isLost = false;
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
  dialogButton("Close"));
  byId("dialog").scrollTop = 0;
}

// Returns whether the key has been dealt with.
function onKey(event) {
  if (byId("dialog").open || event.target.matches("select, input, textarea")) return false; // with their own Ctrl+Z
  const isAltGraph = event.ctrlKey && event.altKey;
  if (event.metaKey || (event.ctrlKey && !isAltGraph)) {
    const isUndo = event.key.toLowerCase() === "z" && !event.shiftKey;
    if (isUndo) undo();
    return isUndo;
  }
  if (event.altKey && !isAltGraph) return false;
  if (byId("viewer").open) return byId("viewer").takesKey(event);
  if (event.key === " " && event.target.matches("button")) return false;
  const isActive = !byId("screen").inert;
  if (isActive && app.screen?.takesKey?.(event)) return true;
  if (event.key === "?") showKeys();
  else if (event.key === "[" || event.key === "]") {
    const at = links.findIndex((link) => link.ariaCurrent);
    location.hash = links.at((at + (event.key === "]" ? 1 : -1)) % links.length).hash;
  } else return isActive && app.screen?.onKey?.(event);
  return true;
}

addEventListener("keydown", (event) => { if (!event.defaultPrevented && onKey(event)) event.preventDefault(); });
addEventListener("hashchange", showScreen);
addEventListener("beforeunload", (event) => { if (app.unsaved) event.preventDefault(); });
byId("undo").onclick = undo;
byId("help").onclick = showKeys;
byId("batch").onchange = ({ target }) => chooseBatch(target.value === "" ? null : Number(target.value));
byId("title").textContent = data.title;
document.title = `${data.title}: review`;
tell("Each answer is saved at once.");
checkPulse().then(showScreen);
