// The view in which a text, or a search's hits together, get a label.

// What is being labelled: its texts, how they were come by, and any view to return to.
let current = { texts: [] };
let chosen = new Set(); // with several labels a row
let [active, keysDrawn] = [0, ""];

const WHY = {
  check: "Check row: drawn at random, to measure the model.",
  first: "This may be the first text of a class.",
  close: "A close call for the model.",
};

async function next() {
  const text = await api(`next?tab=${tab}`);
  present(text.id === null ? [] : [text], "edit", null);
}

async function openText(id, how, from) {
  present([await api(`texts/${id}`)], how, from);
}

function present(texts, how, from) {
  current = { texts, how, from };
  const [text] = texts;
  chosen = new Set(texts.length === 1 ? (text.labels ?? []) : []);
  const suggestions = text?.suggestions ?? [];

  let why = WHY[text?.how] ?? "";
  if (texts.length > 1) why = `${counted(texts.length, "text")} from your search. ${state.several ? "Tick every class that applies to them all. Each keeps any others that it has." : "All get the same label."}`;
  else if (text?.labels) why = `Labelled ${spelled(text.labels)}. Choose again to change that.`;
  if (texts.length === 1 && text.copies > 1) why += ` ${number(text.copies)} rows have this text.`;
  if (text?.is_cut) why += " Only its start is shown.";
  $("why").textContent = why || "\u00a0";
  $("card").classList.toggle("check", text?.how === "check");

  const skipped = state.skipped ? " The history has those that you skipped." : "";
  let content = [`Every text has been seen.${skipped} Press Shift+F to finish.`];
  if (texts.length === 1) content = marked(text.text, suggestions[0]?.words ?? [], true);
  if (texts.length > 1) content = texts.map((each) => el("p", { dir: "auto" }, each.text));
  $("text").replaceChildren(...content);
  $("text").classList.toggle("long", texts.length > 1 || text?.text.length > 420);
  $("text").scrollTop = 0;
  const cells = (texts.length === 1 && text.cells) || [];
  $("cells").replaceChildren(...cells.map(([name, cell]) => el("div", {}, el("dt", {}, named(name)), el("dd", {}, named(cell)))));

  const none = text?.how === "check" ? "No suggestions here, so that they can't sway the measurement." : "";
  $("suggestions").replaceChildren(...suggestions.map(suggestion));
  if (!suggestions.length) $("suggestions").append(el("li", { className: "none quiet" }, none));
  $("suggestions").hidden = Boolean(from);
  $("skip").hidden = Boolean(from) || !text || Boolean(text.labels);
  $("clear").hidden = !texts.some((each) => each.labels);
  $("back").hidden = !from;
  $("save").hidden = !state.several || !text;
  $("undo").disabled = !actions.length;
  show("label");
  leaveFilter();
}

function classButton(name, ...children) {
  const button = el("button", { onclick: () => choose(name) }, ...children);
  button.dataset.name = name;
  return button;
}

function keyOf(name) {
  const key = state.classes.find((each) => each.name === name)?.key;
  return key && el("kbd", {}, key);
}

function suggestion({ label, confidence, words }, place) {
  const meter = el("span");
  meter.style.width = percent(confidence);
  const enter = place === 0 && !state.several && el("kbd", {}, "Enter");
  const head = el("span", { className: "head" }, keyOf(label), named(label), enter);
  const behind = el("span", { className: "words quiet", dir: "auto" }, words.join(" · "));
  return el("li", {}, classButton(label, head, behind, el("span", { className: "meter" }, meter)));
}

// The classes that have every typed word: an exact name first, then names that start so.
function matches() {
  const plain = (text) => text.toLowerCase().replace(/[\s_]+/g, " ").trim();
  const typed = plain($("filter").value);
  if (!typed) return state.classes;
  const has = (text) => typed.split(" ").every((word) => plain(text).includes(word));
  const rank = ({ name }) => [plain(name) === typed, plain(name).startsWith(typed), has(name), true].indexOf(true);
  return state.classes.filter((each) => has(`${each.name} ${each.description}`)).sort((a, b) => rank(a) - rank(b));
}

function drawKeys() {
  const shown = matches();
  const wanted = JSON.stringify(shown.map(({ name, key, description }) => [name, key, description]));
  if (keysDrawn !== (keysDrawn = wanted)) {
    $("keys").classList.toggle("many", state.classes.length > 24);
    $("keys").replaceChildren(...shown.map(({ name, description }) =>
      Object.assign(classButton(name, keyOf(name), named(name)), { title: `${name}\n${description}`.trim() })));
  }
  const isTyping = Boolean($("filter").value.trim());
  [...$("keys").children].forEach((button, place) => button.classList.toggle("active", isTyping && place === active));
  for (const button of document.querySelectorAll("#choices [data-name]")) {
    button.ariaPressed = state.several || chosen.size ? String(chosen.has(button.dataset.name)) : null;
  }
}

function leaveFilter() {
  [$("filter").value, active] = ["", 0];
  $("text").focus({ preventScroll: true });
  drawKeys();
}

function choose(name) {
  if (!state.several) return save([name]);
  if (!isBusy && !chosen.delete(name)) chosen.add(name);
  leaveFilter();
}

const save = (label) => act(async () => {
  const { texts, how } = current;
  if (!texts.length) return;
  const body = { id: texts.map((text) => text.id), label, how, was: texts.map((text) => text.labels), add: texts.length > 1 };
  let answer;
  try {
    answer = await api("labels", body);
  } catch (error) {
    // Another tab got there first, so show how things stand now.
    if (error.status === 409 && texts.length === 1) await openText(texts[0].id, how, current.from);
    throw error;
  }
  const what = texts.length > 1 ? `Saved ${counted(texts.length, "text")} as ` : "Saved as ";
  did(answer, label ? `${what}${spelled(label)}.` : "Took the label away.", texts.length === 1 && texts[0]);
  await moveOn();
});

async function moveOn() {
  refresh().catch(() => {});
  const to = current.from ?? "label";
  show(to);
  await views[to](true);
}

const skip = () => act(async () => {
  if ($("skip").hidden) return;
  did(await api("skip", { id: current.texts[0].id }), "Skipped.", current.texts[0]);
  await moveOn();
});

const undo = () => act(async () => {
  if (!actions.length) return;
  const { action, message, shown } = actions.at(-1);
  await api("undo", { action });
  actions.pop();
  await refresh();
  $("done").textContent = `Undone: ${message}`;
  if (!shown || view !== "label") return views[view](true);
  const now = await api(`texts/${shown.id}`);
  present([{ ...now, how: shown.how, suggestions: shown.suggestions ?? [] }], "edit", null);
});

let prefix = "";

// Whether the key was one of this view's.
function labelKey({ key }) {
  const stroke = prefix + key.toLowerCase();
  const found = state.classes.find((each) => each.key === stroke);
  const hadPrefix = Boolean(prefix);
  prefix = !found && !hadPrefix && state.classes.some((each) => each.key?.[0] === key) ? key : "";
  if (found) choose(found.name);
  else if (hadPrefix || prefix) return true;
  else if (key === "/") $("filter").focus();
  else if (key === " ") skip();
  else if (key === "Delete" && !$("clear").hidden) save(null);
  else if (key === "Escape" && current.from) act(moveOn);
  else if (key === "Enter" && state.several) save([...chosen]);
  else if (key === "Enter" && current.texts[0]?.suggestions?.length) save([current.texts[0].suggestions[0].label]);
  else return false;
  return true;
}

$("filter").oninput = () => {
  active = 0;
  drawKeys();
};
$("filter").onkeydown = (event) => {
  const shown = matches();
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing) return;
  if (step) active = Math.max(0, Math.min(shown.length - 1, active + step));
  else if (event.key === "Escape") leaveFilter();
  else if (event.key !== "Enter") return;
  else if ($("filter").value.trim() && shown.length) choose(shown[active].name);
  event.preventDefault();
  event.stopPropagation();
  drawKeys();
};
$("save").onclick = () => save([...chosen]);
$("clear").onclick = () => save(null);
$("back").onclick = () => act(moveOn);
$("skip").onclick = skip;
$("undo").onclick = undo;
views.label = next;
