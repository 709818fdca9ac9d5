// The panel at the side: the score, the curve and the counts.

let state = { classes: [] }; // as /api/status last gave it
let [asked, heard, drawn] = [0, 0, ""];

async function refresh() {
  const turn = ++asked;
  const answer = await api("status");
  if (turn < heard) return;
  [heard, state] = [turn, answer];
  if (drawn === (drawn = JSON.stringify(state))) return;
  document.title = `${state.file} · guileless`;
  $("file").textContent = state.file;
  $("model").textContent = state.model;
  $("card").classList.toggle("tall", state.has_long_texts);
  drawKeys();
  drawWork();
  drawScore();
  drawCounts();
}

function drawWork() {
  $("labelled").textContent = number(state.labelled);
  $("of").textContent = `of ${counted(state.texts, "text")} labelled`;
  const isEmbedding = state.embedded !== null;
  const behind = state.learned === state.labelled ? "The model is up to date." : "The model is learning…";
  $("working").textContent = isEmbedding ? `The encoder has read ${percent(state.embedded)} of its texts.` : behind;
  Object.assign($("embedding"), { hidden: !isEmbedding, value: state.embedded ?? 0 });
  $("problems").textContent = state.problems.join(" ");
}

function drawScore() {
  const { score, accuracy } = state;
  const quiet = (text) => el("p", { className: "quiet" }, text);
  if (score) {
    const interval = `macro-F1, 90% interval ${score.low.toFixed(2)} to ${score.high.toFixed(2)}`;
    const right = accuracy && `It gets ${percent(accuracy.score)} right (${percent(accuracy.low)} to ${percent(accuracy.high)}). `;
    $("score").replaceChildren(
      el("p", {}, el("b", { className: "big" }, score.score.toFixed(2)), " ", el("span", { className: "quiet" }, interval)),
      quiet(`${right ?? ""}Measured on ${counted(state.checks, "check row")} alone.`),
    );
  } else {
    const needed = state.checks_needed ? `It takes ${counted(state.checks_needed, "more check row")}.` : "";
    const wait = state.texts - state.labelled < state.checks_needed ? "This file has too few texts for that." : needed;
    $("score").replaceChildren(quiet(`Not measured yet. One text in three is a check row, drawn at random. ${wait}`));
  }
  $("curve").replaceChildren(...(state.curve.length > 1 ? [curve(state.curve, score)] : []));

  const advice = [];
  if (state.has_stopped_paying) {
    advice.push(`More labels have stopped paying: ${state.more_labels} more would add under 0.01. They would still narrow the intervals. `);
  } else if (state.gain !== null) {
    const [usual, most] = [state.gain.toFixed(2), state.most_gain.toFixed(2)];
    advice.push(`${state.more_labels} more labels would add about ${usual}${usual === most ? "" : `, or up to ${most}`}. `);
  }
  if (state.neediest !== null && state.score && !state.has_stopped_paying) advice.push(el("b", {}, named(state.neediest)), " needs labels most: try searching for it.");
  $("advice").replaceChildren(...advice);
}

function curve(points, score) {
  const svg = (tag, attributes, ...children) => {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return node;
  };
  const [first, last] = [points[0].rows, points.at(-1).rows];
  const x = (rows) => 38 + (232 * Math.log(rows / first)) / Math.log(last / first);
  const y = (value) => 98 - 90 * value;
  const listed = points.map((point) => `${point.score.toFixed(2)} at ${point.rows} labels`).join(", ");
  const every = Math.ceil(points.length / 6);
  return svg(
    "svg",
    { viewBox: "0 0 286 128", role: "img", "aria-label": `The score against labels: ${listed}` },
    ...[0, 0.5, 1].flatMap((value) => [
      svg("line", { class: "grid", x1: 26, x2: 282, y1: y(value), y2: y(value) }),
      svg("text", { x: 21, y: y(value) + 4, "text-anchor": "end" }, value),
    ]),
    svg("line", { class: "range", x1: x(last), x2: x(last), y1: y(score.low), y2: y(score.high) }),
    svg("polyline", { class: "line", points: points.map((point) => `${x(point.rows)},${y(point.score)}`).join(" ") }),
    ...points.map((point) => svg("circle", { cx: x(point.rows), cy: y(point.score), r: 3 })),
    ...points
      .filter((_, i) => (points.length - 1 - i) % every === 0)
      .map((point) => svg("text", { x: x(point.rows), y: 113, "text-anchor": "middle" }, number(point.rows))),
    svg("text", { x: 154, y: 126, "text-anchor": "middle" }, "labels"),
  );
}

function drawCounts() {
  const isMeasured = state.score !== null || state.labelled >= state.texts;
  $("counted").textContent = isMeasured ? `Of ${counted(state.rows, "row")}, with 90% intervals.` : "They are estimated once there is a score.";
  const row = (tag, cells) => el("tr", {}, ...cells.map((cell) => el(tag, { title: cell.textContent ?? "" }, cell)));
  const size = (each) => (isMeasured ? state.counts[each.name].count : each.labels);
  const rows = state.classes.toSorted((a, b) => size(b) - size(a)).map((each) => {
    const { count, low, high } = state.counts[each.name];
    const estimate = [el("b", {}, number(count)), `${number(low)}–${number(high)}`];
    return row("td", [named(each.name), number(each.labels), ...(isMeasured ? estimate : [])]);
  });
  const heads = ["class", "labels", ...(isMeasured ? ["rows", "interval"] : [])];
  $("counts").replaceChildren(el("tbody", {}, row("th", heads), ...rows));
}
