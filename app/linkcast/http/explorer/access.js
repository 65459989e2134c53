// Which of the page's three parts shows, and the form that asks for a key.

import { key } from "./api.js";
import { byId } from "./dom.js";

export function showOnly(id) {
  for (const x of ["page-state", "key-form", "app"]) byId(x).hidden = x !== id;
  byId("change-key").hidden = !key.get() || id === "key-form";
}

function ask(help, canCancel) {
  byId("key-help").textContent = help;
  byId("keep-key").hidden = !canCancel;
  showOnly("key-form");
  byId("key").focus();
}

export function askForKeys(start) {
  const usual = "Ask whoever runs it for one. The key is kept until you close this tab.";
  const refused = "That key was refused. Check it, or ask whoever runs the service for another.";
  addEventListener("unauthorized", () => ask(key.get() ? refused : usual, false));
  byId("change-key").onclick = () => ask(usual, true);
  byId("keep-key").onclick = start;
  byId("key-form").onsubmit = (event) => {
    event.preventDefault();
    key.set(byId("key").value.trim());
    byId("key").value = "";
    start();
  };
}
