// What is on screen, kept after the URL's #.

const DEFAULTS = {
  model: "", view: "predict", entity: "", relation: "", find: "tail", other: "",
  type: "", k: "10", rerank: "1", rate: "0.5", open: "",
};
const CHOICES = {
  view: ["predict", "check"], find: ["tail", "head"],
  k: ["10", "25", "100"], rate: ["0.5", "0.1", "0.01", "0.001"],
};

export function read() {
  const given = new URLSearchParams(location.hash.slice(1));
  const state = { ...DEFAULTS };
  for (const [field, value] of given) {
    if (field in DEFAULTS && (CHOICES[field]?.includes(value) ?? true)) state[field] = value;
  }
  return state;
}

export function link(changes) {
  const state = { ...read(), ...changes };
  const unusual = Object.entries(state).filter(([field, value]) => value !== DEFAULTS[field]);
  return `#${new URLSearchParams(unusual)}`;
}

/** To another entity, whose relation is chosen again if the present one does not suit it. */
export const linkTo = (entity) => link({ entity, view: "predict", type: "", open: "", fit: "1" });

/** Changes the URL, with no new step in the history and no new request. */
export const note = (changes) => history.replaceState(null, "", link(changes));

export const wantsFit = () => new URLSearchParams(location.hash.slice(1)).has("fit");
