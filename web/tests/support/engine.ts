import { readFileSync } from "node:fs";
import type { Response } from "../../src/engine/protocol";
import type { Source } from "../../src/sql/source";
import type { Query } from "../../src/state/engine";
import { BrowserEngine, initSync } from "../../wasm/lakeloom_wasm";

initSync({ module: readFileSync(new URL("../../wasm/lakeloom_wasm_bg.wasm", import.meta.url)) });
const engine = new BrowserEngine();

/** The browser's engine without a browser, for unit tests of the SQL that the page writes. */
export const ask: Query = (text, maxRows = 1000) => {
  const request = JSON.stringify({ type: "sql", text, max_rows: maxRows });
  engine.start(
    request,
    () => {},
    () => "",
    () => false,
  );
  const { answer, diagnostics } = JSON.parse(engine.response()) as Response<"sql">;
  const outcome = answer?.at(-1);
  if (!outcome) throw new Error(diagnostics.map(({ rendered }) => rendered).join("\n"));
  return Promise.resolve({ ...outcome, warnings: [] });
};

/** A query's rows as a dataset has them, and as the console does. */
export async function sourcesOf(query: string): Promise<{ queried: Source; held: Source }> {
  const { columns, rows, total_rows: total } = await ask(query, 10_000);
  return {
    queried: { columns, rows: rows.slice(0, 200), total, query },
    held: { columns, rows, total, query: null },
  };
}
