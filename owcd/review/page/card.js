// What a question looks like: the photo, its burst, and the names to choose from.

const MOST_FURTHER = 3; // likely names that have no digit

// `plan` is an asker's. `pick(name, isTyped)` hears of each choice.
function cardView(plan, card, left, pick) {
  const own = card.frames?.some(([path]) => path === card.path) ? card.frames : [[card.path, card.id]];
  // A file's name or folder may hint at its class.
  const frames = own.map(([path, id]) => ({ path, id, caption: plan.isBlind ? "" : fileOf(path) }));
  const showLarge = () => enlarge(frames, frames.findIndex((frame) => frame.path === card.path));
  const likely = plan.options(card);
  const [keyed, further] = [make("div", { className: "options" }), make("div", { className: "options" })];
  const count = () => askTally(card, drawOptions);
  const counter = button("", count, { className: "link counter", key: "+" });
  let [shownAt, offered] = [Infinity, null];

  const photo = picture(card.id, "", "large");
  const stage = make("button", { className: "stage", onclick: showLarge, ariaLabel: "Enlarge" }, photo);
  for (const type of ["load", "error"]) {
    photo.addEventListener(type, () => { shownAt = performance.now(); stage.classList.add("shown"); });
  }

  const place = (pile) => (likely.findIndex(({ name }) => name === pile.key) + 1) || likely.length + 1;
  const field = nameField({
    piles: () => namedPiles().sort((one, other) => place(one) - place(other)),
    onPick: (name) => pick(name, true),
    label: namedPiles().length ? "Type another name" : "Type a name",
    hasCovers: !plan.isBlind,
    offersNone: true,
  });

  function option(name, key) {
    const { share = 0, note } = likely.find((each) => each.name === name) ?? {};
    const bar = make("i", { className: "share" });
    bar.style.width = `${100 * share}%`;
    const className = `option${name === card.pile ? " likeliest" : ""}`;
    return make("button", { className, onclick: () => pick(name), ariaKeyShortcuts: key, title: name }, bar, key ? keyHint(key) : "",
      plan.isBlind ? "" : cover(pileOf(name)), make("span", { className: "name" }, name),
      muted(note ?? (share >= 0.005 ? percent(100 * share) : "")));
  }

  // Each class keeps its place as it keeps its digit, so those that change come last.
  function drawOptions() {
    const tally = tallyText(card.path);
    counter.firstChild.data = tally || "Count, or add a species";
    counter.hidden = !data.isSurvey && !tally;
    const keys = shortcuts();
    if (offered && JSON.stringify([...offered]) === JSON.stringify([...keys])) return;
    offered = keys;
    keyed.replaceChildren(...[...keys].map(([digit, name]) => option(name, digit)));
    const others = [...likely.map(({ name }) => name).filter(pileOf), ...namedPiles().map((pile) => pile.key).sort()];
    further.replaceChildren(...[...new Set(others)].filter((name) => ![...keys.values()].includes(name))
      .slice(0, plan.isBlind ? DIGITS.length : MOST_FURTHER).map((name) => option(name, null)));
  }

  const strip = frames.length < 2 ? "" : make("div", { className: "frames" }, muted(`Burst of ${frames.length}`),
    ...frames.map((frame, at) => make("button", { className: frame.path === card.path ? "own" : "", onclick: () => enlarge(frames, at) },
      picture(frame.id, frame.path))));
  const zero = beginsAName("0") ? null : "0";
  const cannotTell = make("button", { className: "option quiet", onclick: () => pick(null), ariaKeyShortcuts: zero },
    zero ? keyHint(zero) : "", "Can't tell");
  drawOptions();
  return {
    elements: [make("div", { className: "subject" }, stage, strip),
      make("div", { className: "panel" }, plan.progress(left), make("h1", {}, plan.heading(card)),
        make("div", { className: "entry" }, field.element, cannotTell), keyed, further, counter, ...plan.extras(card))],
    field,
    drawOptions,
    count,
    enlarge: showLarge,
    nameOf: (digit) => offered.get(digit),
    isShown: () => card.wasSeen || shownAt < Infinity,
    wasSeen: () => card.wasSeen || performance.now() - shownAt >= GLANCE_MS,
  };
}
