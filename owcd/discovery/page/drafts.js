// What was typed into this report, kept in the browser so that a reload does not lose it.

// The stamp changes once owcd has taken up new decisions, which then stand in the report itself.
const DRAFT_KEY = `owcd ${location.pathname} ${data.groups[0]?.at(-1)}`;
let draft = {};
try {
  draft = JSON.parse(localStorage.getItem(DRAFT_KEY)) ?? {};
} catch { /* a browser may keep nothing for a local file */ }

function keepDraft(part) {
  Object.assign(draft, part);
  try {
    localStorage.setItem(DRAFT_KEY, JSON.stringify(draft));
  } catch { /* as above, and the page still warns before it is left with unsaved changes */ }
}
