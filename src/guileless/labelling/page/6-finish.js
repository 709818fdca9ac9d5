// The view that writes the model and gives the table back.

views.finish = () => $("write").focus();

$("write").onclick = () => act(async () => {
  const line = (...parts) => el("p", {}, ...parts);
  const code = (text) => el("bdi", { className: "code" }, text);
  $("written").replaceChildren(line("Training…"));
  const files = await api("finish", {}).finally(() => $("written").replaceChildren());
  await refresh();
  $("written").replaceChildren(
    line(el("b", {}, "The model is written. "), "Its report is ", code(files.report), "."),
    line(state.score ? "" : "It has too few check rows for a score, so take it as a first draft."),
    line(code(files.rows), " holds your text, so that corrections can train it again."),
    line(...(files.table ? ["Your table is ", code(files.table), "."] : [])),
    line("Next: ", code(`guileless predict ${files.model} NEW_DATA`)),
  );
});

for (const button of $("downloads").children) {
  button.onclick = () => act(async () => {
    const { format } = button.dataset;
    $("done").textContent = "Predicting every row…";
    const response = await request(`export?format=${format}`).finally(() => ($("done").textContent = ""));
    const href = URL.createObjectURL(await response.blob());
    el("a", { href, download: `${state.file.replace(/\.[^.]*$/, "")}-labelled.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}
