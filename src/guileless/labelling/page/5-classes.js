// The view in which classes are added, renamed, described, joined and removed.

async function changeClass(body, message) {
  const answer = await api("classes", body);
  if (body.do === "add") $("done").textContent = message;
  else did(answer, message);
  await refresh();
  drawClasses();
}

function classRow({ name, description, key, labels }, place) {
  const input = (value, ariaLabel, more) => el("input", { value, ariaLabel, dir: "auto", autocomplete: "off", ...more });
  const nameBox = input(name, `The name of ${name}`, { required: true, maxLength: 200 });
  const wordsBox = input(description, `Words about ${name}`, { className: "wide", placeholder: "Words that describe it" });
  const others = state.classes.filter((each) => each.name !== name);
  const into = el("select", { ariaLabel: `The class to join ${name} to` }, el("option", { value: "" }, "Join to…"));
  // With hundreds of classes, filling every list at once would take seconds.
  into.onfocus = () => into.length === 1 && into.append(...others.map((each) => el("option", { value: each.name }, each.name)));
  const change = (body, message, stays) => act(async () => {
    await changeClass({ name, ...body }, message);
    (stays ? $("class-list").children[place].querySelector("input") : $("class-list")).focus();
  });
  const join = el("button", { type: "button", hidden: true }, "Join");
  join.onclick = () => change({ do: "join", into: into.value }, `Joined ${name} to ${into.value}.`);
  into.onchange = () => (join.hidden = !into.value);
  const remove = el("button", { type: "button", ariaLabel: `Remove ${name}` }, "Remove");
  remove.onclick = () => change({ do: "remove" }, `Removed ${name}, which ${counted(labels, "text")} had.`);
  const store = el("button", { hidden: true, className: "primary" }, "Save");
  const form = el("form", { className: "row bar" }, el("kbd", {}, key ?? "/"), nameBox, wordsBox, store, into, join, remove);
  form.oninput = () => (store.hidden = nameBox.value === name && wordsBox.value === description);
  form.onsubmit = (event) => {
    event.preventDefault();
    change({ do: "change", new_name: nameBox.value, description: wordsBox.value }, `Saved ${nameBox.value}.`, true);
  };
  return el("li", {}, form);
}

function goneRow({ action, name, how }) {
  const onclick = () => act(async () => {
    await api("undo", { action });
    $("done").textContent = `Restored ${name}, with its labels.`;
    await views.classes(true);
  });
  const fate = el("span", { className: "quiet grow" }, named(name), how === "join" ? " was joined to another." : " was removed.");
  return el("li", { className: "row bar" }, fate, el("button", { onclick, ariaLabel: `Restore ${name}` }, "Restore"));
}

function drawClasses() {
  $("class-list").tabIndex = -1;
  $("class-list").replaceChildren(...state.classes.map(classRow), ...state.gone.map(goneRow));
}

views.classes = async (isBack) => {
  await refresh();
  drawClasses();
  $(isBack ? "class-list" : "new-name").focus();
};
$("add").onsubmit = (event) => {
  event.preventDefault();
  const [name, description] = [$("new-name").value, $("new-words").value];
  act(async () => {
    await changeClass({ do: "add", name, description }, `Added ${name}. Search for texts that you gave another label before.`);
    $("add").reset();
    $("new-name").focus();
  });
};
