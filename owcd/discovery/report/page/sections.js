// The summary, the doubtful labels and the photos to label next.

const { held_out: heldOut, held_out_sites: heldOutSites, hidden_classes: hiddenClasses } = summary.trust ?? {};

function drawHeadline() {
  const { num_known_classes: known, num_new_classes: found, num_classes_range: [low, high] } = summary;
  document.title = `${data.title}: class discovery`;
  const range = low < high ? `estimated, plausibly ${low} to ${high} in all` : "estimated";
  byId("subtitle").textContent = `${data.title} · number of classes ${summary.count_given ? "given by you" : range}`;
  byId("headline").textContent = `${countOfItems(summary.images)}: ` + (known
    ? `${countOf(known, "known class", "known classes")} and ${found ? countOf(found, "new one") : "no new one"}`
    : countOf(found, "class", "classes"));
  const shares = [[summary.labelled, "labelled by you", "var(--given)"],
    [summary.in_known_classes, "added to known classes", "var(--known)"],
    [summary.in_new_classes, "in new groups", "var(--new)"], [summary.discarded, "discarded", "#b9c2bc"]];
  for (const [count, caption, colour] of shares.filter(([count]) => count)) {
    Object.assign(byId("shares").appendChild(make("div")).style, { flex: count, background: colour });
    byId("share-key").append(make("span", {}, swatch(colour), make("strong", {}, number(count)), ` ${caption}`));
  }
}

function drawTrust() {
  const figure = (value, title, text) => byId("figures").append(
    make("div", { className: "card" }, make("strong", {}, value), title, muted(text, "p")));
  if (heldOut) {
    const hidden = summary.bursts?.bursts ? "sheets' labelled photos or whole bursts" : "sheets' labels";
    const likely = heldOut.range.map(percent).join(" to ");
    if (summary.coverage?.covered < 100) {
      figure(likely, "right on known classes",
        `${percent(heldOut.accuracy)} of ${number(heldOut.photos)} ${hidden} came back when we hid them, ` +
        "but your labels cover only part of the collection.");
    } else {
      figure(percent(heldOut.accuracy), "right on known classes",
        `We hid ${number(heldOut.photos)} of your ${hidden} in turns, and this share came back ` +
        `(likely ${likely}). ${percent(heldOut.put_in_new_group)} went to a new group.`);
    }
  }
  if (heldOutSites) {
    figure(percent(heldOutSites.accuracy), "right at other sites",
      `We hid the labels of whole sites or folders, out of ${number(heldOutSites.sites)}, and this share came back ` +
      `(likely ${heldOutSites.range.map(percent).join(" to ")}).`);
  }
  if (hiddenClasses) {
    figure(percent(hiddenClasses.accuracy), "found again when hidden",
      "We hid whole classes, and this share of their photos came back as a group of its own. " +
      "It is a rough guide to how well new classes are found.");
  }
  if (!heldOut && !hiddenClasses) {
    figure("–", "accuracy not measured", summary.checks_are_due ? "The review ended before the checks did. The next run makes them."
      : "An audit in owcd review measures it. The automatic checks need a sheet with a few labels in each of several classes.");
  }
  figure(number(summary.unsure), "unsure",
    `${percent(100 * summary.unsure / summary.images)} of the photos are close calls or fit no class. ` +
    "predictions.csv flags them: check these first.");
  if (summary.boxes) {
    const { photos: count, empty, person, vehicle } = summary.boxes;
    figure(number(empty), `of ${countOf(count, "photo")} without a box`,
      `These count as empty. ${countOf(person, "person", "people")} and ${countOf(vehicle, "vehicle")} were set apart. ` +
      "All other figures on this page count boxes.");
  }
  if (summary.empty_frames) {
    const { set_aside: count, doubted, verdict } = summary.empty_frames;
    figure(number(count || doubted), count ? "empty frames" : "may not be empty", verdict);
  }
  if (summary.bursts?.bursts) {
    const { bursts, photos: count, photos_by_source: by } = summary.bursts;
    const sources = [[by.sheet, "your sheet"], [by.time, "capture time"], [by.looks, "being nearly identical"]];
    figure(number(bursts), bursts === 1 ? "burst" : "bursts",
      `${countOfItems(count)} belong together by ${sources.filter(([some]) => some).map(([, name]) => name).join(" or ")}. ` +
      "Each burst counts once, in the sorting and in the checks.");
  }
  if (!heldOut && !hiddenClasses) return;
  const score = (check, name) => (check && Object.hasOwn(check.classes, name)
    ? `${percent(check.classes[name].accuracy)} of ${check.classes[name].photos}` : "too few labels");
  byId("details").append(make("details", {}, make("summary", { className: "muted" }, "Both checks, class by class"),
    table(["Class", "Hidden labels that came back", "Found again as a new group"],
      knownNames.map((name) => [name, score(heldOut, name), score(hiddenClasses, name)])),
    muted(`Measured on ${countOfItems(summary.trust.photos)}, one for each burst. Both checks use your sheets' labels ` +
      "alone, and no answer from a review. They are too hopeful if you labelled the easier photos.", "p")));
}

function drawProblems() {
  for (const { message, cases, count } of summary.problems) {
    if (!count) {
      byId("details").append(make("p", { className: "problem" }, message));
      continue;
    }
    const listed = count > cases.length ? [...cases, "The rest are in summary.json."] : cases;
    byId("details").append(make("details", { className: "problem" },
      make("summary", {}, message.replace(/(\([\d,]+\)): .*/s, "$1")),
      make("ul", {}, ...listed.map((text) => make("li", {}, text)))));
  }
}

function drawSuspects() {
  const [total, shown] = [summary.suspect_labels, data.suspects.length];
  byId("suspects-note").textContent = total
    ? `${countOf(total, "photo lies", "photos lie")} among those of another class. Your labels were kept: ` +
      `correct any that are wrong, and run again.${total > shown ? ` Here are ${shown}; summary.json lists all.` : ""}`
    : "None: no photo that you labelled lies clearly among those of another class.";
  for (const [row, rival] of data.suspects) {
    byId("suspect-tiles").append(make("div", {}, photoButton(row),
      make("span", {}, "Labelled ", make("strong", {}, labelOf(photos.class[row])), ", looks like ",
        liveText("strong", {}, () => labelOf(rival))), muted(photos.path[row])));
  }
}

const labelFields = data.toLabel.map(([row, reason]) => {
  const field = nameField("Label", `Label of ${photos.path[row]}`);
  field.value = new Map(draft.labels ?? []).get(photos.path[row]) ?? "";
  field.oninput = () => keepDraft({ labels: typedLabels() });
  byId("next-tiles").append(make("div", {}, photoButton(row), muted(reason), field));
  return field;
});
const typedLabels = () => data.toLabel.map(([row], at) => [photos.path[row], labelFields[at].value.trim()]);
let savedLabels = draft.savedLabels;
byId("save-labels").onclick = () => {
  const rows = typedLabels().filter(([, label]) => label).map(([path, label]) => splitBox(path).toSpliced(1, 0, label));
  download(data.labelSheet, [["path", "label", ...(data.hasBoxes ? ["box"] : [])], ...rows],
    "Put it in this report's folder, and run this where you ran owcd before. Its labels are kept from then on.",
    data.labelCommand);
  savedLabels = String(typedLabels());
  keepDraft({ savedLabels });
};
addEventListener("beforeunload", (event) => {
  if (unsavedGroups() || (typedLabels().some(([, label]) => label) && savedLabels !== String(typedLabels()))) event.preventDefault();
});

for (const [id, isEmpty] of [["known", !knownNames.length], ["suspects", !knownNames.length], ["next", !labelFields.length],
  ["audit", !summary.audit], ["map", !photos.place.length]]) {
  byId(id).hidden = document.querySelector(`nav a[href="#${id}"]`).hidden = isEmpty;
}
byId("footer").textContent = `Made by owcd ${summary.owcd} with the method ${summary.method} and ` +
  `${summary.encoder} at ${summary.image_size} pixels, in ${summary.precision}. ${summary.encoder_choice?.reason ?? ""}` +
  `${summary.labels_from && ` Labels from ${summary.labels_from}.`}`;
if (summary.audit) {
  const isWhole = summary.audit.batch === null;
  byId("audit-note").textContent = isWhole ? "" : "It covers one batch of added photos, and not the whole collection.";
  byId("audit").append(auditFigures(summary.audit));
}
drawHeadline();
drawTrust();
drawProblems();
drawSuspects();
suggestNames();
refresh();
