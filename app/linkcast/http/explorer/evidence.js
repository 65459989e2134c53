// The paths behind a triple: a small graph with a lane for each, and the same in words.

import { post } from "./api.js";
import { count, el, failure, loading, name, notice, percent, svg, verb } from "./dom.js";
import { linkTo } from "./state.js";

const PATHS = 4;
const GAP = 3;

export async function showEvidence(place, triple) {
  place.replaceChildren(loading("Looking for paths of known facts…"));
  try {
    const { evidence, note } = await post("explain", { ...triple, k: PATHS });
    if (!evidence.length) {
      const advice = "The score rests on the model alone, so check it against another source.";
      return place.replaceChildren(notice(note, advice));
    }
    const caveat = "These paths are support found in the graph, not the model’s own reasoning. Each shows how often its kind has been a link.";
    place.replaceChildren(
      drawing(evidence, triple.head),
      el("details.words", {}, el("summary", {}, "Read the paths"), el("ol.paths", {}, evidence.map(inWords))),
      el("p.muted.small", {}, `${caveat} Choose an entity to go on from there.`),
    );
  } catch (error) {
    place.replaceChildren(failure(error, () => showEvidence(place, triple)));
  }
}

function inWords({ path, confidence, support }) {
  const facts = path.map((x) =>
    el("span.fact", {}, name(x.head_label), " ", verb(x.relation_label), " ", name(x.tail_label)),
  );
  const record = `${percent(confidence)} of such paths are links · ${count(support, "case")}`;
  return el("li", {}, el("span.facts", {}, facts), el("span.muted.small", {}, record));
}

/** Each fact of a path as a step away from `start`, which may run against the fact. */
function steps(path, start) {
  return path.map((fact) => {
    const forward = fact.head === start;
    const [from, to] = forward ? ["head", "tail"] : ["tail", "head"];
    start = fact[to];
    const end = (side) => ({ id: fact[side], label: fact[`${side}_label`] });
    return { from: end(from), to: end(to), forward, label: fact.relation_label };
  });
}

function drawing(evidence, head) {
  const node = (x, kind = "") => el(`a.node${kind}`, { href: linkTo(x.id) }, name(x.label));
  const walks = evidence.map((x) => steps(x.path, head));
  const [first, last] = [node(walks[0][0].from, ".end"), node(walks[0].at(-1).to, ".end")];
  const edges = [];
  const lanes = walks.map((walk, place) => {
    const nodes = [first, ...walk.slice(1).map((x) => node(x.from)), last];
    const parts = walk.flatMap(({ label, forward }, step) => {
      const text = el("span.step", {}, verb(label));
      const strength = evidence[place].confidence / evidence[0].confidence;
      edges.push({ from: nodes[step], to: nodes[step + 1], text, forward, strength });
      return [step > 0 && nodes[step], text];
    });
    const { confidence, support } = evidence[place];
    parts[1].append(el("small", {}, `${percent(confidence)} · ${count(support, "case")}`));
    return el("div.lane", {}, parts);
  });
  const lines = svg("svg", { "aria-hidden": true });
  const graph = el("div.graph", {}, lines, first, el("div.lanes", {}, lanes), last);
  new ResizeObserver(() => draw(graph, lines, edges)).observe(graph);
  return graph;
}

/** The browser lays out the names; the lines follow, across the page or, on a phone, down it. */
function draw(graph, lines, edges) {
  const origin = graph.getBoundingClientRect();
  const isDown = getComputedStyle(graph).flexDirection === "column";
  const span = (element) => {
    const box = element.getBoundingClientRect();
    const [x, y] = [box.x - origin.x, box.y - origin.y];
    return isDown
      ? { start: y, end: y + box.height, middle: x + box.width / 2 }
      : { start: x, end: x + box.width, middle: y + box.height / 2 };
  };
  const at = (along, across) => (isDown ? `${across} ${along}` : `${along} ${across}`);
  const bend = (a, from, b, to) => `C${at((a + b) / 2, from)} ${at((a + b) / 2, to)} ${at(b, to)}`;
  const shapes = edges.filter((x) => x.text.offsetParent).flatMap((edge) => {
    const [from, text, to] = [edge.from, edge.text, edge.to].map(span);
    const line =
      `M${at(from.end, from.middle)}${bend(from.end, from.middle, text.start, text.middle)}` +
      `L${at(text.end, text.middle)}${bend(text.end, text.middle, to.start, to.middle)}`;
    const [tip, back] = edge.forward ? [text.end - GAP, -8] : [text.start + GAP, 8];
    const head = `M${at(tip, text.middle)}L${at(tip + back, text.middle - 4.5)}L${at(tip + back, text.middle + 4.5)}Z`;
    return [
      svg("path", { d: line, "stroke-width": 1 + edge.strength }),
      svg("path", { d: head, class: "arrow" }),
    ];
  });
  lines.replaceChildren(...shapes);
}
