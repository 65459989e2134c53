// The form. Its controls only change the URL, and are filled from it.

import { findEntity, get } from "./api.js";
import { combobox } from "./combobox.js";
import { byId, count, name } from "./dom.js";
import { bestFit, relationOptions, typeOptions } from "./relations.js";
import { link, linkTo, read } from "./state.js";

const form = byId("question");
const shown = { entity: null, other: null, relations: [] };
let modelChoices = 0;

function visit(hash) {
  if (hash === location.hash) dispatchEvent(new Event("hashchange"));
  else location.hash = hash;
}

const go = (changes) => visit(link({ open: "", ...changes }));

export const choose = {
  entity(entity) {
    if (read().view === "check" || read().entity === entity) go({ entity });
    else visit(linkTo(entity));
  },
  other: (other) => go({ other }),
  relation(relation) {
    const own = shown.relations.filter((x) => x.relation === relation);
    const find = read().view === "check" ? "tail" : bestFit(own, { ...read(), relation }).find;
    go({ relation, find, type: "" });
  },
  find: (find) => go({ find, type: "" }),
  rerank: () => go({ rerank: byId("rerank").checked ? "1" : "0" }),
  /** An entity that was the tail of a question stays the tail. */
  view(view) {
    const { entity, other, find } = read();
    if (view === "check" && find === "head") go({ view, entity: "", other: entity, find: "tail", type: "" });
    else if (view === "predict" && !entity) go({ view, entity: other, other: "", find: "head" });
    else go({ view });
  },
  /** The question is kept if the other model knows its entity, so that two can be compared. */
  async model(model) {
    const choice = ++modelChoices;
    byId("model").value = model;
    const isKnown = await findEntity(model, read().entity).catch((error) => error.status !== 404);
    if (choice !== modelChoices) return;
    if (!isKnown) go({ model, entity: "", relation: "", other: "", type: "", find: "tail" });
    else go(read().view === "check" ? { model } : { model, type: "", fit: "1" });
  },
};

async function search(q) {
  const { entities } = await get("entities", { q, limit: 8, model: byId("model").value });
  return entities;
}

export const showName = {
  entity: combobox(byId("entity"), search, choose.entity),
  other: combobox(byId("other"), search, choose.other),
};

/** What is known before any answer has come. */
export function showOptions(state, model) {
  for (const x of document.querySelectorAll("[data-view]")) x.hidden = x.dataset.view !== state.view;
  for (const field of ["view", "find", "k", "rate"]) form.elements[field].value = state[field];
  byId("model").value = state.model;
  byId("rerank").checked = state.rerank === "1";
  byId("rerank-field").hidden = !model?.has_ranker;
  byId("entity-label").textContent = state.view === "check" ? "Head" : "Entity";
  byId("size").textContent = model ? `${count(model.entities, "entity")} · ${count(model.facts, "fact")}` : "";
  for (const field of ["entity", "other"]) {
    if (shown[field] !== state[field]) showName[field](state[field]);
    shown[field] = state[field];
  }
}

export function showQuestion(state, relations, entity, relation) {
  const label = entity?.label ?? "Entity";
  shown.relations = relations;
  if (entity) showName.entity(label);
  byId("relation").replaceChildren(...relationOptions(relations, entity));
  byId("relation").value = relation?.relation ?? "";
  byId("find-tail").replaceChildren(name(label), "→ ?");
  byId("find-head").replaceChildren("? →", name(label));
  showTypes(state, relation, []);
}

export function showTypes(state, relation, seen) {
  byId("type").replaceChildren(...typeOptions(shown.relations, relation, state.find, [...seen, state.type]));
  byId("type").value = state.type;
  byId("type-field").hidden = byId("type").length < 2;
}

form.onsubmit = (event) => event.preventDefault();
form.onchange = byId("model").onchange = ({ target }) => {
  const field = target.name || target.id;
  if (field in showName) return; // These act on a choice, and not on what is typed.
  if (field in choose) choose[field](target.value);
  else go({ [field]: target.value });
};
