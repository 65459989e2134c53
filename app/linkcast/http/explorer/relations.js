// Which relations, and which of their directions, suit an entity.

import { el, shortType } from "./dom.js";

/** For each relation, how well it suits finding a tail and a head: 2 by facts, 1 by type, or 0. */
export function suitability(relations, own, entity) {
  const counts = new Map(own.map((x) => [x.relation, x]));
  const fit = (facts, types) => (facts ? 2 : Number(types.includes(entity?.type)));
  return relations.map((x) => ({
    ...x,
    tail: fit(counts.get(x.relation)?.as_head, x.head_types),
    head: fit(counts.get(x.relation)?.as_tail, x.tail_types),
  }));
}

/** The present choice if it suits, or else the nearest that does. */
export function bestFit(relations, { relation, find }) {
  const best = (x) => Math.max(x.tail, x.head);
  let chosen = relations.find((x) => x.relation === relation);
  if (!chosen || !best(chosen)) chosen = relations.toSorted((a, b) => best(b) - best(a) || b.tail - a.tail)[0];
  const other = find === "tail" ? "head" : "tail";
  return { relation: chosen.relation, find: !chosen[find] && chosen[other] ? other : find };
}

export function relationOptions(relations, entity) {
  const option = (x) => el("option", { value: x.relation }, x.label);
  const suited = relations.filter((x) => x.tail || x.head);
  if (!suited.length) return relations.map(option);
  const rest = relations.filter((x) => !x.tail && !x.head);
  return [
    el("optgroup", { label: `Suit ${entity.label.slice(0, 40)}` }, suited.map(option)),
    rest.length && el("optgroup", { label: "Others" }, rest.map(option)),
  ].filter(Boolean);
}

/** First the types that the relation has at the end being asked for. */
export function typeOptions(relations, relation, find, seen) {
  const all = relations.flatMap((x) => [...x.head_types, ...x.tail_types]).sort();
  const types = [...(relation?.[`${find}_types`] ?? []), ...all, ...seen].flatMap((x) => x.split("|"));
  const options = [...new Set(types)].filter(Boolean).map((x) => el("option", { value: x, title: x }, shortType(x)));
  return [el("option", { value: "" }, "Any"), ...options];
}
