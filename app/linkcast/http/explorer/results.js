// Predictions, the known facts beside them, and the verdict on one triple.

import { get } from "./api.js";
import { chips, count, el, failure, meter, name, notice, percent, verb } from "./dom.js";
import { showEvidence } from "./evidence.js";
import { link, linkTo, note } from "./state.js";

const KNOWN_AT_ONCE = 30;

const sentence = (head, relation, tail) =>
  el("h1.sentence", {}, head, " ", verb(relation.label), " ", tail);

export function predictionList(answer, state, entity, relation) {
  const ordered = (given, found) => (state.find === "tail" ? [given, found] : [found, given]);
  const [head, tail] = ordered(name(entity.label), el("span.blank", {}, "?"));
  const title = sentence(head, relation, tail);
  if (!answer.predictions.length) {
    const advice = state.type ? "Set Type to Any." : "Try another relation or direction.";
    return [title, notice("Every candidate is already known, or filtered out.", advice)];
  }
  const rows = answer.predictions.map((x) => {
    const [head, tail] = ordered(entity.entity, x.entity);
    return row(x, { model: state.model, head, relation: relation.relation, tail }, state.open);
  });
  const help = answer.note
    ? `${answer.note} A score only orders the list.`
    : "Confidence is how often candidates like this one proved true, where an answer was missing.";
  return [
    title,
    el("p.muted", {}, "Links that are not in the graph, most likely first. Open one for its evidence."),
    el("div.heading", { ariaHidden: true }, el("span", {}, "Prediction"), answer.note ? "Score" : "Confidence"),
    el("ol.predictions", {}, rows),
    el("p.muted.small", {}, help),
  ];
}

function row(prediction, triple, open) {
  const { entity, label, type, rank, score, confidence } = prediction;
  const summary = el(
    "summary",
    {},
    el("span.rank", {}, String(rank)),
    el("span.who", {}, el("strong", {}, name(label)), chips(type), label !== entity && el("span.id", {}, name(entity))),
    confidence !== null && meter(confidence),
    el("span.figure", { title: `Score ${score.toFixed(3)}` }, confidence === null ? score.toFixed(2) : percent(confidence)),
  );
  const evidence = el("div");
  const check = link({ view: "check", entity: triple.head, other: triple.tail, find: "tail", type: "", open: "" });
  const onward = el(
    "p.group.small",
    {},
    el("a", { href: linkTo(entity) }, "Explore ", name(label)),
    el("a", { href: check }, "Check this triple"),
  );
  const details = el("details", { name: "prediction" }, summary, el("div.evidence", {}, evidence, onward));
  details.ontoggle = () => {
    if (!details.isConnected) return;
    if (details.open) showEvidence(evidence, triple);
    if (details.open || !details.closest("ol").querySelector("[name][open]")) {
      note({ open: details.open ? entity : "" });
    }
  };
  details.open = open === entity;
  return el("li", {}, details);
}

export async function knownList(state, entity, relation) {
  const query = { model: state.model, entity: entity.entity, relation: relation.relation };
  query.end = state.find === "tail" ? "head" : "tail";
  const list = el("ul.known");
  const fault = el("div");
  const more = el("button", { onclick: showMore }, "Show more");
  async function showMore() {
    const shown = list.children.length;
    fault.replaceChildren();
    await extend().catch((error) => fault.replaceChildren(failure(error)));
    list.children[shown]?.firstChild.focus();
  }
  async function extend() {
    more.disabled = true;
    const page = get("facts", { ...query, offset: list.children.length, limit: KNOWN_AT_ONCE });
    const { facts, total } = await page.finally(() => (more.disabled = false));
    for (const fact of facts) {
      const end = fact.head === entity.entity ? "tail" : "head";
      list.append(el("li", {}, el("a", { href: linkTo(fact[end]) }, name(fact[`${end}_label`]))));
    }
    more.hidden = list.children.length >= total;
    return total;
  }
  const total = await extend();
  const summary = total
    ? `${count(total, "fact")} in the graph, left out of the predictions.`
    : `No such fact is in the graph.${relation.symmetric ? "" : " Did you mean the other direction?"}`;
  return [el("h2", {}, "Already known"), el("p.muted", {}, summary), list, more, fault];
}

export function verdict(answer, triple, head, relation, tail) {
  const { score, known, probability } = answer.results[0];
  const figure = (value, label) => el("div", {}, el("strong", {}, value), el("span.muted", {}, label));
  const rate = `1 in ${Math.round(1 / answer.base_rate).toLocaleString("en")}`;
  const evidence = el("div");
  showEvidence(evidence, triple);
  return [
    sentence(name(head.label), relation, name(tail.label)),
    el(
      "div.figures",
      {},
      figure(known ? "Known" : "Not known", known ? "It is in the graph." : "It is not in the graph."),
      !known && probability !== null && figure(percent(probability), `Chance that it is true, if ${rate} such triples are`),
      figure(score.toFixed(2), "The model’s score"),
    ),
    answer.note && el("p.muted.small", {}, answer.note),
    el("h2", {}, "Evidence"),
    evidence,
  ].filter(Boolean);
}
