// The keys that work in every view, and the page's start.

const SHORTCUTS = { l: "label", s: "search", r: "review", h: "history", c: "classes", f: "finish" };

function moveInList(step) {
  const rows = [...$(view).querySelectorAll("button.row, input[type=checkbox]")];
  rows[Math.max(0, Math.min(rows.length - 1, rows.indexOf(document.activeElement) + step))]?.focus();
  return rows.length > 0;
}

// Whether the key was used.
function press(event) {
  const { key, target } = event;
  const isTyping = target.matches("select, input:not([type=checkbox])");
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (key === "Escape" && view !== "label") return go("label");
  if (step && view !== "label" && !target.matches("select")) return moveInList(step);
  if (isTyping || event.altKey || key === "Shift") return false;
  // A key that is held down would label texts that nobody has read.
  if (event.repeat) return key.length === 1 || key === "Enter";
  if (event.ctrlKey || event.metaKey) return key === "z" && undo();
  if (key === "Backspace") return undo();
  if (event.shiftKey && /^[a-z]$/i.test(key)) return SHORTCUTS[key.toLowerCase()] && go(SHORTCUTS[key.toLowerCase()]);
  const pressesButton = target.matches("button") && (key === "Enter" || key === " ");
  return view === "label" && !pressesButton && labelKey(event);
}

addEventListener("keydown", (event) => press(event) && event.preventDefault());
for (const button of document.querySelectorAll("nav button")) button.onclick = () => go(button.dataset.view);

act(async () => {
  await refresh();
  await next();
});
setInterval(async () => {
  if (document.hidden) return;
  try {
    await refresh();
    if ($("error").textContent === UNREACHABLE) $("error").textContent = "";
  } catch (error) {
    $("error").textContent = error.message;
  }
}, 1000);
