// Taking a result away: as a CSV file, or as the request that gave it.

import { key } from "./api.js";
import { el } from "./dom.js";

const COLUMNS = ["rank", "type", "score", "confidence", "rerank_score"];

/** An apostrophe keeps a spreadsheet from running a name as a formula. */
const cell = (value) =>
  typeof value === "string"
    ? `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`
    : String(value ?? "");

export function downloadCsv({ answer, entity, relation, find }) {
  const rows = answer.predictions.map((x) => {
    const [head, tail] = find === "tail" ? [entity, x] : [x, entity];
    const names = [head.entity, relation.relation, tail.entity, head.label, relation.label, tail.label];
    return [...names, ...COLUMNS.map((column) => x[column])].map(cell);
  });
  const header = ["head", "relation", "tail", "head_label", "relation_label", "tail_label", ...COLUMNS];
  const text = [header, ...rows].map((row) => `${row.join(",")}\r\n`).join("");
  // Excel needs the byte-order mark to read UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  el("a", { href, download: "predictions.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export async function copyCurl({ path, body }, place) {
  const parts = [`curl -s ${quoted(new URL(path, location).href)}`, "-H 'Content-Type: application/json'"];
  if (key.get()) parts.push('-H "Authorization: Bearer $LINKCAST_KEY"');
  const command = [...parts, `-d ${quoted(JSON.stringify(body))}`].join(" \\\n  ");
  // A page that is not on HTTPS or localhost has no clipboard.
  const copied = await navigator.clipboard?.writeText(command).then(() => true, () => false);
  const hint = key.get() ? " Set LINKCAST_KEY to your key first." : "";
  place.querySelector("p").textContent = (copied ? "Copied." : "Select this command and copy it.") + hint;
  place.querySelector("pre").textContent = command;
  place.hidden = false;
}
