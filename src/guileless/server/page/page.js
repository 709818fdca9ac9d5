"use strict";
// Texts and labels reach the page only as text nodes, never as markup.

const SUGGESTIONS = 3;
const WORDS = 8;
const byId = (id) => document.getElementById(id);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const signed = (push) => (push > 0 ? "+" : "") + push.toFixed(2);
let latest = 0; // An answer that a later question has overtaken is dropped.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function call(route, body) {
  const token = byId("token").value.trim();
  const response = await fetch(route, {
    method: body ? "POST" : "GET",
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    body: body && JSON.stringify(body),
  });
  const answer = await response.json();
  byId("login").hidden = response.status !== 401;
  if (response.status === 401) throw new Error(token ? "That is not the token." : "");
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

async function attempt(work) {
  byId("error").textContent = "";
  try {
    await work();
  } catch (error) {
    byId("answer").hidden = true;
    byId("error").textContent = error.message;
  }
}

async function showModel() {
  const { classes, text_columns, fields, metric, forecast } = await call("model");
  const listed = classes.slice(0, 4).join(", ") + (classes.length > 4 ? ", …" : ".");
  const score = forecast ? ` Forecast of ${metric}: ${forecast.score.toFixed(3)}.` : "";
  byId("about").textContent = `${classes.length} labels: ${listed}${score}`;
  const input = (tag) => (name) => element("label", {}, name, element(tag, { name, dir: "auto" }));
  byId("inputs").replaceChildren(
    ...text_columns.map(input("textarea")),
    ...fields.map(input("input")),
  );
  byId("ask").hidden = false;
  document.querySelector("textarea").focus();
}

async function classify() {
  const turn = ++latest;
  const inputs = [...byId("inputs").querySelectorAll("textarea, input")];
  const row = Object.fromEntries(inputs.map((input) => [input.name, input.value]));
  const [{ predictions }, why] = await Promise.all([
    call("predict", { rows: [row], top: SUGGESTIONS }),
    call("explain", { row }),
  ]);
  if (turn !== latest) return;
  showPrediction(predictions[0]);
  showExplanation(why, inputs);
  byId("answer").hidden = false;
}

function fillTable(id, rows) {
  const cell = (text) => element("td", {}, element("bdi", {}, String(text)));
  byId(id).replaceChildren(...rows.map((row) => element("tr", {}, ...row.map(cell))));
}

function showPrediction(reply) {
  const isWithheld = reply.prediction === null;
  const labels = [reply.prediction].flat().join(", ") || "No label";
  byId("prediction").textContent = isWithheld ? "Not sure enough to say" : labels;
  byId("note").textContent = reply.known_words ? "" : "The model knows none of these words.";
  const rows = [];
  for (let n = 1; `suggestion_${n}` in reply; n++)
    rows.push([percent(reply[`suggestion_${n}_confidence`]), reply[`suggestion_${n}`]]);
  fillTable("suggestions", rows);
}

function showExplanation(why, inputs) {
  byId("winner").textContent = why.prediction;
  byId("rival").textContent = why.runner_up === null ? "against it" : `for ${why.runner_up}`;
  const strongest = Math.max(1e-9, ...why.tokens.map(({ push }) => Math.abs(push)));
  const paragraphs = inputs.map(({ name, value, type }) => {
    const tokens = why.tokens.filter(({ column }) => (column ?? inputs[0].name) === name);
    // A field is one value, whatever its spelling.
    const isWhole = type !== "textarea" && tokens.length;
    const parts = isWhole ? [mark(value, tokens[0].push, strongest)] : marked(value, tokens, strongest);
    const title = inputs.length > 1 ? [element("b", {}, `${name}: `)] : [];
    return element("p", { dir: "auto" }, ...title, ...parts);
  });
  byId("highlighted").replaceChildren(...paragraphs);
  const pushing = why.words.filter(({ push }) => Math.abs(push) >= 0.005).slice(0, WORDS);
  const named = ({ column, word }) => (column ? `${column}: ${word}` : word);
  fillTable("words", pushing.map((word) => [signed(word.push), named(word)]));
}

function mark(text, push, strongest) {
  if (!push) return text;
  const made = element("mark", { className: push > 0 ? "for" : "against", title: signed(push) }, text);
  made.style.setProperty("--strength", Math.abs(push) / strongest);
  return made;
}

// Tokens are normalised, so they are looked for in the text with case and accents taken off both.
const bare = (character) =>
  character.normalize("NFKD").toUpperCase().toLowerCase().replace(/[\p{M}\p{Cf}\u0640]/gu, "");

function marked(text, tokens, strongest) {
  const origins = []; // for each place in `plain`, the place in `text` that it came from
  let plain = "";
  let place = 0;
  for (const character of text) {
    plain += bare(character);
    while (origins.length < plain.length) origins.push(place);
    place += character.length;
  }
  origins.push(place);

  const parts = [];
  let done = 0;
  for (const { token, push } of tokens) {
    const wanted = [...token].map(bare).join("");
    const start = wanted ? find(plain, wanted, done) : -1;
    if (start < 0) continue;
    const end = start + wanted.length;
    parts.push(text.slice(done && origins[done], origins[start]));
    parts.push(mark(text.slice(origins[start], origins[end]), push, strongest));
    done = end;
  }
  return [...parts, text.slice(done && origins[done])];
}

// Not inside a longer word, such as a stop word that gave no token.
function find(plain, wanted, from) {
  const splitsWord = (at) => at > 0 && /^\w\w$/.test(plain.slice(at - 1, at + 1));
  let at = plain.indexOf(wanted, from);
  while (at >= 0 && ((at > from && splitsWord(at)) || splitsWord(at + wanted.length)))
    at = plain.indexOf(wanted, at + 1);
  return at;
}

for (const [id, work] of [["login", showModel], ["ask", classify]])
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(work);
  });
let pause;
byId("inputs").addEventListener("input", () => {
  clearTimeout(pause);
  pause = setTimeout(() => attempt(classify), 400);
});
attempt(showModel);
