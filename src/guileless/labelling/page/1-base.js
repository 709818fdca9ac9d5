// What every view uses. The page's scripts are joined in the order of their names.
// A user's text only ever goes into text nodes, so it can't become markup.
"use strict";

const $ = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(100 * share)}%`;
const spelled = (labels) => labels.join(", ") || "none of them";

function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

// A long name may wrap after an underscore.
const named = (name) => el("bdi", {}, ...name.split(/(?<=_)/).flatMap((part) => [part, el("wbr")]));

// The text as nodes, with these words marked. With `whole`, not inside longer words.
function marked(text, words, whole) {
  if (!words.length) return [text];
  const escaped = words.map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
  const any = escaped.sort((a, b) => b.length - a.length).join("|");
  const pattern = whole ? `(?<![\\p{L}\\p{N}])(${any})(?![\\p{L}\\p{N}])` : `(${any})`;
  return text.split(new RegExp(pattern, "iu")).map((part, i) => (i % 2 ? el("mark", {}, part) : part));
}

// The token leaves the address at once, so that it isn't bookmarked or shown on a shared screen.
const given = new URLSearchParams(location.hash.slice(1)).get("token");
if (given) sessionStorage.token = given;
history.replaceState(null, "", location.pathname);
addEventListener("hashchange", () => location.reload());

// A reload keeps its text, and a duplicated tab, which inherits the storage, gets its own.
const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload";
const tab = (sessionStorage.tab = (isReload && sessionStorage.tab) || crypto.randomUUID());
const UNREACHABLE = "guileless label isn't answering. Every label so far is saved: start it again, and open its new link.";

async function request(route, body) {
  const headers = { Authorization: `Bearer ${sessionStorage.token ?? ""}` };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  const response = await fetch(`/api/${route}`, options).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (response.ok) return response;
  if (response.status === 401) throw new Error("Open the link that guileless label printed. It has the key to this page.");
  const cause = await response.json().then((answer) => answer.error, () => "The server failed. See its terminal.");
  throw Object.assign(new Error(cause), { status: response.status });
}

const api = async (route, body) => (await request(route, body)).json();

let isBusy = false;

// One change at a time. A key pressed meanwhile is dropped, since its text hasn't been seen yet.
async function act(work) {
  if (isBusy) return;
  isBusy = true;
  document.body.ariaBusy = "true";
  try {
    $("error").textContent = "";
    await work();
  } catch (error) {
    $("error").textContent = error.message;
  } finally {
    isBusy = false;
    document.body.ariaBusy = "false";
  }
}

const views = {}; // by name: what to do when it opens
let view = "label";

function show(name) {
  view = name;
  for (const button of document.querySelectorAll("nav button")) {
    const isShown = button.dataset.view === name;
    $(button.dataset.view).hidden = !isShown;
    button.ariaCurrent = isShown ? "page" : null;
  }
}

const go = (name) => act(async () => {
  show(name);
  await views[name]();
});

// This tab's own actions, latest last. Undo never touches another tab's.
const actions = [];

// `shown` is the text as it was on the page, to show again when the action is undone.
function did({ action }, message, shown) {
  actions.push({ action, message, shown });
  $("undo").disabled = false;
  $("done").textContent = message;
}
