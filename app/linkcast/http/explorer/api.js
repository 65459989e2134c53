// The public API. Paths are relative, so that a gateway's prefix is kept.

const KEY = `linkcast-key:${location.pathname}`;
const ADVICE = {
  0: "Check your connection, and that the service is running.",
  entity: "Type part of the name, and choose from the suggestions.",
  model: "Choose a model at the top of the page.",
  relation: "Choose a relation above.",
  types: "Set Type to Any.",
  414: "This name is too long for the gateway. Ask through the API.",
  503: "The service is busy or restarting. Wait a moment.",
};

export const key = {
  get: () => sessionStorage.getItem(KEY),
  set: (value) => sessionStorage.setItem(KEY, value),
};

export class ApiError extends Error {
  constructor(status, problem) {
    super(problem.detail ?? `The service answered with status ${status}.`);
    this.status = status;
    this.field = problem.field;
    this.suggestions = problem.suggestions;
    this.advice = ADVICE[problem.field] ?? ADVICE[status] ?? "If this goes on, tell whoever runs the service.";
  }
}

async function ask(path, options) {
  const headers = { "Content-Type": "application/json" };
  if (key.get()) headers.Authorization = `Bearer ${key.get()}`;
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new ApiError(0, { detail: "The service cannot be reached." });
  });
  const body = await response.json().catch(() => null);
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  if (!response.ok || !body) throw new ApiError(response.status, body ?? {});
  return body;
}

export const get = (path, query = {}) => ask(`${path}?${new URLSearchParams(query)}`);

export const post = (path, body) => ask(path, { method: "POST", body: JSON.stringify(body) });

export async function allRelations(query) {
  const found = [];
  for (let total = 1; found.length < total; ) {
    const page = await get("relations", { ...query, offset: found.length });
    found.push(...page.relations);
    total = page.total;
  }
  return found;
}

/** The entity with this id or label. */
export async function findEntity(model, text) {
  const { entity } = await get("facts", { model, entity: text, limit: 1 });
  return entity;
}
