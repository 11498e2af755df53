// Many photos with a bar of actions: a class's photos, or those like one. A burst is one stack.
// An edit marks its tiles and moves none.

const SAVING = "…"; // the label of a photo whose edit is on its way
let stacksBursts = true;

// What can be done with some photos. `key` is their class, or null if they are of any.
// `send(route, photos, body, describe)` saves it.
function photoActions(key, send) {
  const confirm = (photos) =>
    send("label", photos, { name: key, basis: "confirmed" }, (_, count) => [key, `${count} confirmed as ${key}`]);
  const move = (photos) => pickName({
    title: `Label ${countOfItems(photos.length)} as…`, hint: "This counts as your label from now on.", photos,
    onPick: (name) => send("label", photos, { name, basis: "moved" }, (_, count) => [name, `${count} moved to ${name}`]),
  });
  const split = (photos) =>
    send("split", photos, { discard: false }, ({ group }, count) => [group, `${count} split off as ${group}`]);
  const discard = (photos) => confirmDialog(`Discard ${countOfItems(photos.length)}?`,
    "They and photos like them get no label and stay out of the counts. The other frames of a burst stay. " +
    "No file is deleted, and you can restore them.",
    "Discard", () => send("split", photos, { discard: true }, (_, count) => ["discarded", `${count} discarded`]), photos);
  return [
    ...(key === null ? [] : [{ text: "Confirm", key: "C", run: confirm }]),
    { text: "Move to…", key: "M", run: move },
    { text: "Split off", key: "S", run: split },
    { text: "Discard", key: "D", run: discard },
  ];
}

function sheet(content, key, emptyText) {
  const bursts = content.stacks.map((stack) => stack.map(([path, id, pile, given]) =>
    ({ path, id, caption: fileOf(path), pile: content.piles[pile], given, now: null })));
  const stacks = stacksBursts ? bursts : bursts.flat().map((photo) => [photo]);
  const places = stacks.flatMap((stack, place) => stack.map(() => place));
  const isOpen = (photo) => !photo.given && photo.now === null;
  const bar = make("div", { className: "actions" });
  const actions = photoActions(key, send);
  let [commands, viewer] = [[], null];
  let isSpent = false; // whether the photo at the cursor has just had its action

  // A frame that was moved by itself in the viewer has left its stack.
  function framesAt(at) {
    const stayed = stacks[at].filter((photo) => [null, photo.pile].includes(photo.now));
    return stayed.length ? stayed : stacks[at];
  }

  function tagOf(photo) {
    const label = photo.now ?? photo.pile;
    const tick = isOpen(photo) || label === SAVING ? "" : label !== key && key !== null ? "→ " : "✓ ";
    return `${tick}${label === key ? "" : label} ${tallyText(photo.path)}`.trim();
  }

  const view = grid({
    items: stacks,
    fill(stack, tile) {
      tile.title = tile.ariaLabel = stack[0].path;
      tile.classList.toggle("stack", stack.length > 1);
      tile.append(picture(stack[0].id), make("span", { className: "tag" }),
        make("span", { className: "zoom", title: "Enlarge" }, stack.length > 1 ? `×${stack.length}` : "+"));
    },
    mark(at, tile) {
      const frames = framesAt(at);
      const photo = frames.find(isOpen) ?? frames[0];
      tile.classList.toggle("done", !isOpen(photo));
      tile.classList.toggle("moved", key !== null && ![key, SAVING].includes(photo.now ?? photo.pile));
      tile.querySelector(".tag").textContent = tagOf(photo);
    },
    onChange() {
      isSpent = false;
      drawBar();
    },
    onOpen(at) {
      viewer = enlarge(stacks.flat(), places.indexOf(at), {
        onMove: (shown) => view.showInViewer(places[shown]),
        tagOf: (photo) => (view.selected.includes(view.cursor) ? "selected " : "") + tagOf(photo),
        commands: (photo) => [...actions.map((action) => ({ ...action, run: isSpent ? null : () => action.run([photo]) })),
          { text: "Select", key: "X", run: view.toggleCursor },
          { text: "Count", key: "+", run: () => askTally(photo, redraw), className: data.isSurvey ? "" : "unlisted" }],
      });
    },
  });

  function redraw() {
    view.repaint();
    drawBar();
  }

  function setMarks(marks) {
    for (const [photo, label] of marks) photo.now = label;
    redraw();
  }

  function send(route, photos, body, describe) {
    const before = photos.map((photo) => [photo, photo.now]);
    save(route, { paths: photos.map((photo) => photo.path), since: content.revision, ...body }, {
      begin() {
        const sent = new Set(photos);
        view.deselect((at) => framesAt(at).every((photo) => sent.has(photo)));
        isSpent = true;
        setMarks(photos.map((photo) => [photo, SAVING]));
        view.element.focus({ preventScroll: true });
      },
      failed() {
        isSpent = false;
        setMarks(before);
      },
      done(reply) {
        const taken = new Set(reply.taken);
        const own = before.filter(([photo]) => !taken.has(photo.path));
        const [label, text] = describe(reply, countOfItems(own.length));
        noteEdit(reply, text, { sheet: bar, marks: own });
        setMarks(photos.map((photo) => [photo, taken.has(photo.path) ? "another tab's label" : label]));
      },
    });
  }

  // After a look at some other photo, the selection may or may not be what is meant.
  function runOnChosen({ text, run }, chosen) {
    const { cursor, selected, reachedBy } = view;
    if (reachedBy !== "viewer" || !selected.length || selected.includes(cursor)) return run(chosen);
    const viewed = framesAt(cursor);
    return chooseDialog(`${text.replace(" to…", "")} which?`, [
      { text: `The ${countOfItems(chosen.length)} that you selected`, photos: chosen, run: () => run(chosen) },
      { text: "The one that you have just looked at", photos: viewed, run: () => run(viewed) }]);
  }

  // Selected tiles are strays, and stay out. But a click both selects a tile and says "here".
  function reachCommand() {
    const { cursor, selected, reachedBy } = view;
    const strays = new Set(selected);
    const sure = stacks.slice(0, cursor + 1).filter((_, at) => !strays.has(at)).flat().filter(isOpen);
    const clicked = reachedBy === "click" && strays.has(cursor) ? stacks[cursor].filter(isOpen) : [];
    const photos = [...sure, ...clicked];
    const { run } = actions[0];
    const askFirst = () => chooseDialog("Is the one that you clicked last a stray too?", [
      { text: "Yes, leave it selected", photos: clicked, run: () => sure.length && run(sure) },
      { text: "No, it belongs with those before it", photos: clicked, run: () => run(photos) }]);
    return {
      text: `${key === null ? "Label" : "Right"} up to here${photos.length ? ` (${number(photos.length)})` : ""}`,
      key: "R",
      className: "primary reach",
      run: photos.length ? () => (clicked.length && strays.size > 1 ? askFirst() : run(photos)) : null,
    };
  }

  function drawBar() {
    const { cursor, selected } = view;
    const chosen = (selected.length ? selected : cursor < 0 || isSpent ? [] : [cursor]).flatMap(framesAt);
    const findSimilar = () => { location.hash = routeTo("similar", { id: stacks[cursor][0].id }); };
    commands = [reachCommand(),
      ...actions.map((action) => ({ ...action, run: chosen.length ? () => runOnChosen(action, chosen) : null })),
      { text: "Similar", key: "F", run: cursor < 0 ? null : findSimilar }];
    const hasGaps = selected.at(-1) - selected[0] >= selected.length;
    bar.replaceChildren(...commands.map(commandButton),
      make("span", { className: "selection muted" },
        selected.length ? `${countOfItems(chosen.length)} selected` : cursor < 0 ? "Click a photo, or use the arrow keys." : "",
        hasGaps ? button("Add those between", () => view.fillBetween(), { className: "link" }) : "",
        selected.length ? button("Clear", () => view.clear(), { className: "link" }) : ""));
    if (byId("viewer").open) viewer?.draw();
  }

  function toggleStacks() {
    stacksBursts = !stacksBursts;
    showScreen();
  }

  drawBar();
  const hasBursts = bursts.some((burst) => burst.length > 1);
  return {
    elements: stacks.length ? [view.element, bar] : [make("div", { className: "empty" }, muted(emptyText, "p"))],
    tools: make("span", { className: "tools" },
      hasBursts ? button(stacksBursts ? "Unstack" : "Stack", toggleStacks, { key: "B", title: "Show each burst as one tile, or frame by frame" }) : "",
      button("−", () => view.resize(-1), { ariaLabel: "Smaller tiles", className: "resize repeats" }),
      button("+", () => view.resize(1), { ariaLabel: "Larger tiles", className: "resize repeats" })),
    showOverview() {
      view.repaint();
      if (byId("viewer").open) viewer?.drawCaption();
    },
    showUndone({ sheet: source, marks }) {
      if (source !== bar) return false;
      isSpent = false;
      setMarks(marks);
      return true;
    },
    onKey(event) {
      if (event.key.toUpperCase() !== "B" || !hasBursts) return runCommand(commands, event) || view.onKey(event);
      toggleStacks();
      return true;
    },
  };
}
