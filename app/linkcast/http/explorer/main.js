// The URL is the one source of what is shown: controls change it, and `render` follows it.

import { allRelations, ApiError, findEntity, get, key, post } from "./api.js";
import { combobox } from "./combobox.js";
import { byId, count, el, failure, loading, name, notice } from "./dom.js";
import { copyCurl, downloadCsv } from "./exports.js";
import { bestFit, relationOptions, suitability, typeOptions } from "./relations.js";
import { knownList, predictionList, verdict } from "./results.js";
import { link, linkTo, note, read, wantsFit } from "./state.js";

const form = byId("question");
const relationsOfModel = new Map();
let models, relations = [], shown, turn = 0;

function visit(hash) {
  if (hash === location.hash) render();
  else location.hash = hash;
}
const go = (changes) => visit(link({ open: "", ...changes }));

function showOnly(id) {
  for (const x of ["page-state", "key-form", "app"]) byId(x).hidden = x !== id;
  byId("change-key").hidden = !key.get() || id === "key-form";
}

async function start() {
  showOnly("page-state");
  byId("page-state").replaceChildren(loading("Loading…"));
  try {
    ({ models } = await get("models"));
  } catch (error) {
    if (error.status !== 401) byId("page-state").replaceChildren(failure(error, start));
    return;
  }
  byId("model").replaceChildren(...models.map((x) => el("option", { value: x.name }, x.name)));
  byId("model-field").hidden = false;
  showOnly("app");
  render();
}

function askForKey(wasRefused) {
  byId("key-help").textContent = wasRefused
    ? "That key was refused. Check it, or ask whoever runs the service for another."
    : "Ask whoever runs it for one. The key is kept until you close this tab.";
  showOnly("key-form");
  byId("key").focus();
}

async function render() {
  if (!models) return;
  const own = ++turn;
  const model = models.find((x) => x.name === (read().model || models[0].name));
  if (model && !read().entity && !read().relation) {
    note({ entity: model.example.head, relation: model.example.relation });
  }
  const state = { ...read(), model: read().model || models[0].name };
  const place = byId(state.view === "check" ? "verdict" : "predictions");
  // Never settles once a newer render has begun, so a slow answer cannot replace a newer one.
  const current = async (promise) => {
    await Promise.allSettled([promise]);
    return own === turn ? promise : new Promise(() => {});
  };
  setShown(null);
  showOptions(state, model);
  if (!place.querySelector("h1")) place.replaceChildren(loading("Asking the model…"));
  byId("app").ariaBusy = true;
  try {
    const parts = await answer(state, model, current);
    place.replaceChildren(...parts);
  } catch (error) {
    const choose = { entity: chooseEntity, other: (other) => go({ other }), model: chooseModel };
    place.replaceChildren(failure(error, error.status !== 404 && render, choose[error.field]));
    byId("known").replaceChildren();
  }
  byId("app").ariaBusy = false;
  if (document.activeElement === document.body && turn > 1) place.focus({ preventScroll: true });
}

async function answer(state, model, current) {
  const query = { model: state.model };
  if (!relationsOfModel.has(state.model)) relationsOfModel.set(state.model, await current(allRelations(query)));
  const [entity, own] = state.entity
    ? await current(Promise.all([findEntity(state.model, state.entity), allRelations({ ...query, entity: state.entity })]))
    : [null, []];
  relations = suitability(relationsOfModel.get(state.model), own, entity);
  if (wantsFit() || !state.relation) {
    const fit = bestFit(relations, state.view === "check" ? { ...state, find: "tail" } : state);
    note(fit);
    Object.assign(state, fit);
  }
  const relation = relations.find((x) => x.relation === state.relation) ?? relations.find((x) => x.label === state.relation);
  showQuestion(state, entity, relation);
  if (!relation) throw Object.assign(new ApiError(404, { detail: "This model has no such relation." }), { advice: "Choose one above." });
  if (!entity) {
    byId("known").replaceChildren();
    return [notice("Start with an entity.", "Type part of its name above, and choose from the suggestions.")];
  }
  document.title = `${entity.label} · ${relation.label} · linkcast`;
  return (state.view === "check" ? check : predict)(state, model, entity, relation, current);
}

async function predict(state, model, entity, relation, current) {
  const given = state.find === "tail" ? "head" : "tail";
  const body = { model: state.model, [given]: entity.entity, relation: relation.relation, k: Number(state.k) };
  if (state.type) body.types = [state.type];
  if (state.rerank === "1" && model?.has_ranker) body.rerank = true;
  const path = `predict/${state.find}`;
  const [answer, known] = await current(Promise.all([post(path, body), knownList(state, entity, relation)]));
  byId("known").replaceChildren(...known);
  setShown({ path, body, answer, entity, relation, find: state.find });
  return predictionList(answer, state, entity, relation);
}

async function check(state, _, head, relation, current) {
  if (!state.other) return [notice("Choose a tail.", "Type part of its name above, and choose from the suggestions.")];
  const tail = await current(findEntity(state.model, state.other)).catch((error) => {
    throw Object.assign(error, { field: "other" });
  });
  byId("other").value = tail.label;
  const triple = { head: head.entity, relation: relation.relation, tail: tail.entity };
  const body = { model: state.model, triples: [triple], base_rate: Number(state.rate) };
  const answer = await current(post("score", body));
  setShown({ path: "score", body });
  return verdict(answer, { model: state.model, ...triple }, head, relation, tail);
}

function setShown(result) {
  shown = result;
  byId("curl").disabled = !result;
  byId("csv").disabled = !result?.answer?.predictions.length;
  byId("command").hidden = true;
}

function showOptions(state, model) {
  for (const x of document.querySelectorAll("[data-view]")) x.hidden = x.dataset.view !== state.view;
  for (const field of ["view", "find", "k", "rate"]) form.elements[field].value = state[field];
  byId("model").value = state.model;
  byId("rerank").checked = state.rerank === "1";
  byId("rerank-field").hidden = !model?.has_ranker;
  byId("entity-label").textContent = state.view === "check" ? "Head" : "Entity";
  byId("size").textContent = model ? `${count(model.entities, "entity")} · ${count(model.facts, "fact")}` : "";
  for (const field of ["entity", "other"]) {
    if (byId(field).dataset.shows !== state[field]) byId(field).value = state[field];
    byId(field).dataset.shows = state[field];
  }
}

function showQuestion(state, entity, relation) {
  const label = entity?.label ?? "Entity";
  byId("entity").value = entity?.label ?? "";
  byId("relation").replaceChildren(...relationOptions(relations, entity));
  byId("relation").value = relation?.relation ?? "";
  byId("find-tail").replaceChildren(name(label), "→ ?");
  byId("find-head").replaceChildren("? →", name(label));
  byId("type").replaceChildren(...typeOptions(relations, relation, state.find, state.type));
  byId("type").value = state.type;
  byId("type-field").hidden = byId("type").length < 2;
}

function chooseEntity(entity) {
  if (read().view === "check") go({ entity });
  else visit(linkTo(entity));
}

/** The question is kept if the other model knows its entity, so that two can be compared. */
async function chooseModel(model) {
  const isKnown = await findEntity(model, read().entity).catch(() => false);
  go(isKnown ? { model, type: "", fit: "1" } : { model, entity: "", relation: "", other: "", type: "", find: "tail" });
}

function chooseRelation(relation) {
  const { find } = bestFit(relations.filter((x) => x.relation === relation), { ...read(), relation });
  go({ relation, find, type: "" });
}

const search = async (q) => (await get("entities", { q, limit: 8, model: byId("model").value || models[0].name })).entities;
combobox(byId("entity"), search, chooseEntity);
combobox(byId("other"), search, (other) => go({ other }));

form.onsubmit = (event) => event.preventDefault();
form.onchange = ({ target }) => {
  const field = target.name || target.id;
  if (field === "relation") chooseRelation(target.value);
  else if (field === "rerank") go({ rerank: target.checked ? "1" : "0" });
  else if (field === "find") go({ find: target.value, type: "" });
  else if (["view", "type", "k", "rate"].includes(field)) go({ [field]: target.value });
};
byId("model").onchange = ({ target }) => chooseModel(target.value);
byId("csv").onclick = () => downloadCsv(shown);
byId("curl").onclick = () => copyCurl(shown, byId("command"));
byId("change-key").onclick = () => askForKey(false);
byId("key-form").onsubmit = (event) => {
  event.preventDefault();
  key.set(byId("key").value.trim());
  byId("key").value = "";
  start();
};
addEventListener("unauthorized", () => askForKey(Boolean(key.get())));
addEventListener("hashchange", render);
start();
