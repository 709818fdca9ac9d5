// The views that list texts: a search's hits, the doubts and the history.
// Each is called with true when the user comes back to it from labelling one of its texts.

const tag = (text, kind = "") => el("bdi", { className: `tag ${kind}` }, text);
const labelTag = (text) => (text.labels ? tag(spelled(text.labels)) : text.source && tag("skipped", "rival"));
const snippet = (text, words = []) => el("span", { className: "snippet", dir: "auto" }, ...marked(text.text, words, false));
let place = 0; // in the list, of the text that was opened last

function listToOpen(list, texts, how, isBack) {
  const from = view;
  list.replaceChildren(...texts.map((text, i) => {
    const onclick = () => act(async () => {
      place = i;
      await openText(text.id, how, from);
    });
    const rival = text.likelier && tag(`${spelled(text.likelier)}?`, "rival");
    return el("li", {}, el("button", { className: "row", onclick }, snippet(text), labelTag(text), rival));
  }));
  const rows = list.querySelectorAll("button");
  (rows[Math.min(isBack ? place : 0, rows.length - 1)] ?? $(from)).focus();
}

function pager(bar, { start, size, total }, load) {
  const button = (title, to) => el("button", { onclick: () => act(() => load(to)) }, title);
  bar.replaceChildren(...[start > 0 && button("Previous", start - size), start + size < total && button(`Next ${size}`, start + size)].filter(Boolean));
}

let historyStart = 0;

async function loadHistory(start, isBack) {
  const page = await api(`history?start=${(historyStart = start)}`);
  $("listed").textContent = page.total ? `${counted(page.total, "text")}, the latest first. Open one to change its label.` : "Nothing has been labelled yet.";
  listToOpen($("past"), page.items, "edit", isBack);
  pager($("past-pages"), page, loadHistory);
}

views.history = (isBack) => loadHistory(isBack ? historyStart : 0, isBack);

let doubts = [];

// Finding them takes a training, so the list stays until the view is opened afresh.
views.review = async (isBack) => {
  if (isBack) {
    const now = await Promise.all(doubts.map((text) => api(`texts/${text.id}`)));
    doubts = doubts.filter((_, i) => now[i].source !== "review" && now[i].labels);
  } else {
    $("doubted").textContent = "Testing each label on a model that hasn't seen it…";
    $("doubts").replaceChildren();
    doubts = (await api("doubts")).items;
  }
  $("doubted").textContent = doubts.length
    ? "The model would give these another label. It is often wrong, so give the same label again to keep it."
    : "The model has no doubts to show. Check rows are never among them.";
  listToOpen($("doubts"), doubts, "review", isBack);
};

let hits = [];
const ticked = () => hits.filter((_, i) => $("hits").querySelectorAll("input")[i].checked);

function drawTogether() {
  const size = ticked().length;
  $("together").hidden = !size;
  $("together").replaceChildren(el("kbd", {}, "Enter"), `Label ${counted(size, "ticked text")}`);
}

async function search(start) {
  const page = await api(`search?q=${encodeURIComponent($("query").value.toWellFormed())}&start=${start}`);
  hits = page.items;
  const found = `${counted(page.total, "text")}, ${number(page.unlabelled)} without a label.`;
  $("found").textContent = page.words.length ? `${found} ${page.total ? "Space ticks or unticks one." : ""}` : "Find texts by their words, read them, and label them together.";
  $("hits").replaceChildren(...hits.map((text) => {
    const box = el("input", { type: "checkbox", checked: !text.labels, onchange: drawTogether });
    return el("li", {}, el("label", { className: "row" }, box, snippet(text, page.words), labelTag(text)));
  }));
  drawTogether();
  pager($("hits-pages"), page, search);
  ($("hits").querySelector("input") ?? $("query")).focus();
}

function labelTogether() {
  if (ticked().length) present(ticked(), "search", "search");
}

views.search = async (isBack) => {
  await search(0);
  if (isBack) return;
  $("query").focus();
  $("query").select();
};
$("find").onsubmit = (event) => {
  event.preventDefault();
  act(() => search(0));
};
$("together").onclick = labelTogether;
$("hits").onkeydown = (event) => {
  if (event.key !== "Enter" || event.repeat) return;
  event.stopPropagation();
  labelTogether();
};
