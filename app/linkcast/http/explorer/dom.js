// Building the page. Every string becomes a text node, so a name can never be markup.

export const byId = (id) => document.getElementById(id);

/** `tag` is a name and classes, as in "li.row". Children that are false or null are left out. */
export function el(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = Object.assign(document.createElement(name), properties);
  node.classList.add(...classes);
  node.append(...children.flat().filter(Boolean));
  return node;
}

export function svg(name, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

/** A name, kept from reordering the text around it if it is written right to left. */
export const name = (text) => el("bdi", { title: text }, text);

/** A relation's name reads better, and wraps, with spaces for its underscores. */
export const verb = (text) => el("em", { title: text }, el("bdi", {}, text.replaceAll("_", " ").trim()));

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${number === 1 ? noun : noun.replace(/y$/, "ie") + "s"}`;

export function percent(share) {
  if (share < 0.001) return "<0.1%";
  if (share > 0.99) return ">99%";
  return `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
}

export function meter(share) {
  const fill = el("span");
  fill.style.width = `${100 * share}%`;
  return el("span.meter", { ariaHidden: true }, fill);
}

/** IRIs differ at the end. */
export const shortType = (type) => type.replace(/^\w+:\/\/.*[/#](?=.)/, "");

export const chips = (type) => (type ? type.split("|") : []).map((x) => el("span.chip", { title: x }, el("bdi", {}, shortType(x))));

export const notice = (title, ...rest) =>
  el("div.notice", { role: "status" }, el("strong", {}, title), el("p", {}, ...rest));

export const loading = (text) => el("p.notice.loading", { role: "status" }, text);

export function failure(error, retry, choose) {
  const suggestions = (choose && error.suggestions) || [];
  const buttons = suggestions.map((x) => el("button", { onclick: () => choose(x) }, name(x)));
  const advice = buttons.length ? "Choose one of these, or type another name." : error.advice;
  return el(
    "div.notice.error",
    { role: "alert" },
    el("strong", {}, error.message),
    el("p", {}, advice),
    el("p.group", {}, buttons, retry && el("button", { onclick: retry }, "Try again")),
  );
}
