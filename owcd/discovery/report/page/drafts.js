// What was typed into this report, kept in the browser so that a reload does not lose it.

// The stamp changes once owcd has taken up new decisions, which then stand in the report itself.
const DRAFT_KEY = `owcd ${location.pathname} ${data.groups[0]?.at(-1)}`;
// Just after a reload, Chromium may show a local file an empty storage. The history always has it.
let draft = history.state?.key === DRAFT_KEY ? history.state.draft : null;
try {
  draft ??= JSON.parse(localStorage.getItem(DRAFT_KEY));
} catch { /* a browser may keep nothing for a local file */ }
draft ??= {};

function keepDraft(part) {
  Object.assign(draft, part);
  try {
    history.replaceState({ key: DRAFT_KEY, draft }, "");
    localStorage.setItem(DRAFT_KEY, JSON.stringify(draft));
  } catch { /* as above, and the page still warns before it is left with unsaved changes */ }
}
