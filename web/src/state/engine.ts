// Requests to the host's engine, about the open project.

import { type CallOptions, Stopped } from "../engine/engine";
import {
  type CallName,
  type Diagnostic,
  type Outcome,
  type Request,
  type Response,
  wasInterrupted,
} from "../engine/protocol";
import { host } from "./host";
import { getState } from "./store";

/** The calls that have something to show even if they are interrupted. */
const WORK: CallName[] = ["run", "exec", "run_cell", "set_up"];

export async function call<K extends CallName>(
  request: Request<K>,
  options?: CallOptions,
): Promise<Response<K>> {
  const now = getState().project.clock ?? undefined;
  const response = await host.engine.call<K>({ now, ...request }, options);
  if (wasInterrupted(response.diagnostics) && !WORK.includes(request.type)) throw new Stopped();
  return response;
}

export function isError(diagnostic: Diagnostic): boolean {
  return diagnostic.severity === "error";
}

/** An error that the engine has reported. Whoever shows it can offer its remedies. */
export class Refusal extends Error {
  constructor(readonly diagnostic: Diagnostic) {
    super([diagnostic.message, ...diagnostic.help].join("\n"));
  }
}

export function throwFirstError(diagnostics: Diagnostic[]): void {
  const error = diagnostics.find(isError);
  if (error) throw new Refusal(error);
}

export type Rows = Outcome & { warnings: Diagnostic[] };
export type Query = (text: string, maxRows?: number) => Promise<Rows>;

/** Queries that are skipped once `signal` says that nobody wants their rows any more. */
export function queryUntil(signal: AbortSignal): Query {
  return async (text, maxRows = 1000) => {
    const { answer, diagnostics } = await call(
      { type: "sql", text, max_rows: maxRows },
      { signal },
    );
    throwFirstError(diagnostics);
    const outcome = answer?.at(-1);
    if (!outcome) throw new Error("There is no query here.");
    return { ...outcome, warnings: diagnostics.filter(({ severity }) => severity === "warning") };
  };
}
