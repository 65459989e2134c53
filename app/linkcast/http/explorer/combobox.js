// A text field that suggests entities, with the keys of the ARIA combobox pattern.

import { chips, el, name } from "./dom.js";

const PAUSE_MS = 120;

/** Gives the function that sets the chosen name, which never interrupts typing. */
export function combobox(input, search, choose) {
  const list = el("ul.suggestions", { id: `${input.id}-list`, role: "listbox", hidden: true });
  let found = [], active = -1, turn = 0, timer, chosen = "", isTyping = false;
  list.ariaLabel = "Suggestions";
  Object.assign(input, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: false });
  input.setAttribute("aria-controls", list.id);
  input.after(list);

  function show(entities, message) {
    found = entities;
    const options = entities.map((x, place) =>
      el(
        "li",
        { id: `${list.id}-${place}`, role: "option", onclick: () => pick(x.entity) },
        name(x.label),
        chips(x.type),
        x.label !== x.entity && el("span.id", {}, name(x.entity)),
      ),
    );
    list.replaceChildren(...(options.length ? options : [el("li.muted", {}, message)]));
    list.hidden = !options.length && !message;
    input.ariaExpanded = !list.hidden;
    highlight(options.length ? 0 : -1);
  }

  function close() {
    turn++;
    clearTimeout(timer);
    show([]);
  }

  function highlight(place) {
    active = place;
    found.forEach((_, x) => (list.children[x].ariaSelected = x === place));
    input.setAttribute("aria-activedescendant", list.children[place]?.id ?? "");
    list.children[place]?.scrollIntoView({ block: "nearest" });
  }

  function pick(entity) {
    close();
    isTyping = false;
    choose(entity);
  }

  function abandon() {
    close();
    isTyping = false;
    input.value = chosen;
  }

  async function suggest() {
    const own = ++turn;
    try {
      const entities = await search(input.value);
      if (own === turn) show(entities, "No name is like that. Try fewer letters.");
    } catch (error) {
      if (own === turn) show([], `${error.message} ${error.advice}`);
    }
  }

  input.oninput = () => {
    turn++;
    isTyping = true;
    highlight(-1); // Enter must not take a suggestion for what was typed before.
    clearTimeout(timer);
    timer = setTimeout(input.value.trim() ? suggest : close, PAUSE_MS);
  };
  input.onkeydown = (event) => {
    if (event.isComposing) return; // These keys belong to the input method.
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && found.length) highlight(((active < 0 && step < 0 ? 0 : active) + step + found.length) % found.length);
    else if (step) suggest();
    else if (event.key === "Enter") pick(found[active]?.entity ?? input.value.trim());
    else if (event.key === "Escape") abandon();
    else return;
    event.preventDefault();
  };
  input.onfocus = () => input.select();
  input.onblur = abandon;
  list.onmousedown = (event) => event.preventDefault(); // Keeps the focus until the click.
  return (label) => {
    chosen = label;
    if (!isTyping) input.value = label;
  };
}
