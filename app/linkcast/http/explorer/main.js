// The URL is the one source of what is shown: controls change it, and `render` follows it.

import { askForKeys, showOnly } from "./access.js";
import { allRelations, ApiError, findEntity, get, post } from "./api.js";
import { byId, el, failure, loading, notice } from "./dom.js";
import { copyCurl, downloadCsv } from "./exports.js";
import { choose, showName, showOptions, showQuestion, showTypes } from "./question.js";
import { bestFit, suitability } from "./relations.js";
import { knownList, predictionList, verdict } from "./results.js";
import { note, read, wantsFit } from "./state.js";

const HOW_TO_NAME = "Type part of its name above, and choose from the suggestions.";
const relationsOfVersion = new Map();
const versionsSeen = new Set();
let models, shown, lastSubject, turn = 0;

async function start() {
  showOnly("page-state");
  byId("page-state").replaceChildren(loading("Loading…"));
  try {
    await loadModels();
  } catch (error) {
    if (error.status !== 401) byId("page-state").replaceChildren(failure(error, start));
    return;
  }
  showOnly("app");
  render();
}

async function loadModels() {
  ({ models } = await get("models"));
  const chosen = byId("model").value || models[0].name;
  byId("model").replaceChildren(...models.map((x) => el("option", { value: x.name }, x.name)));
  byId("model").value = chosen;
  byId("model-field").hidden = false;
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
    place.replaceChildren(...(await answer(state, model, current)));
  } catch (error) {
    place.replaceChildren(failure(error, error.status !== 404 && render, choose[error.field]));
  }
  if (!shown) byId("known").replaceChildren();
  byId("app").ariaBusy = false;
  byId("announced").textContent = shown ? `Results for ${place.querySelector("h1").textContent}` : "";
  follow(place, `${state.view} ${state.entity}`);
  if (shown && shown.answer.model.version !== model?.version) catchUp(shown.answer.model.version);
}

/** After a reload. While replicas differ, each version is followed once. */
function catchUp(version) {
  if (!versionsSeen.has(version)) loadModels().then(render, () => {});
  versionsSeen.add(version);
}

/** After a link in the results, the reader's place is gone, so they start from the new results. */
function follow(place, subject) {
  if (lastSubject && subject !== lastSubject) scrollTo({ top: 0 });
  if (lastSubject && document.activeElement === document.body) place.focus({ preventScroll: true });
  lastSubject = subject;
}

async function answer(state, model, current) {
  const query = { model: state.model };
  if (!relationsOfVersion.has(model?.version)) {
    relationsOfVersion.set(model?.version, await current(allRelations(query)));
  }
  const asked = state.entity
    ? Promise.all([findEntity(state.model, state.entity), allRelations({ ...query, entity: state.entity })])
    : Promise.resolve([null, []]);
  const [entity, own] = await current(asked.catch(() => [null, []]));
  const relations = suitability(relationsOfVersion.get(model?.version), own, entity);
  if (entity && (wantsFit() || !state.relation)) {
    const fit = bestFit(relations, state);
    note(fit);
    Object.assign(state, fit);
  }
  const relation = ["relation", "label"].map((x) => relations.find((y) => y[x] === state.relation)).find(Boolean);
  showQuestion(state, relations, entity, relation);
  await asked; // Its error comes only now, so that the form is filled.
  const tail = state.view === "check" && state.other && (await findTail(state, current));
  if (!entity) return [notice(state.view === "check" ? "Choose a head." : "Choose an entity.", HOW_TO_NAME)];
  if (!relation) throw new ApiError(404, { detail: "This model has no such relation.", field: "relation" });
  document.title = `${entity.label} · ${relation.label} · linkcast`;
  if (state.view === "predict") return predict(state, model, entity, relation, current);
  return tail ? check(state, entity, relation, tail, current) : [notice("Choose a tail.", HOW_TO_NAME)];
}

async function findTail(state, current) {
  const tail = await current(findEntity(state.model, state.other)).catch((error) => {
    throw Object.assign(error, { field: "other" });
  });
  showName.other(tail.label);
  return tail;
}

async function predict(state, model, entity, relation, current) {
  const given = state.find === "tail" ? "head" : "tail";
  const body = { model: state.model, [given]: entity.entity, relation: relation.relation, k: Number(state.k) };
  if (state.type) body.types = [state.type];
  if (state.rerank === "1" && model?.has_ranker) body.rerank = true;
  const path = `predict/${state.find}`;
  const [answer, known] = await current(Promise.all([post(path, body), knownList(state, entity, relation)]));
  byId("known").replaceChildren(...known);
  if (answer.reranked === false) byId("rerank-field").hidden = true;
  showTypes(state, relation, answer.predictions.map((x) => x.type));
  setShown({ path, body, answer, entity, relation, find: state.find });
  return predictionList(answer, state, entity, relation);
}

async function check(state, head, relation, tail, current) {
  const triple = { head: head.entity, relation: relation.relation, tail: tail.entity };
  const body = { model: state.model, triples: [triple], base_rate: Number(state.rate) };
  const answer = await current(post("score", body));
  setShown({ path: "score", body, answer });
  return verdict(answer, { model: state.model, ...triple }, head, relation, tail);
}

function setShown(result) {
  shown = result;
  byId("curl").disabled = !result;
  byId("csv").disabled = !result?.answer.predictions?.length;
  byId("command").hidden = true;
}

byId("csv").onclick = () => downloadCsv(shown);
byId("curl").onclick = () => copyCurl(shown, byId("command"));
addEventListener("hashchange", render);
askForKeys(start);
start();
