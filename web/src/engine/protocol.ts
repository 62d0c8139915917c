// The messages of the engine. types.ts has them as core/src/protocol/ reads and writes them, and
// this file pairs each request with its answer.

import type { Answer, Call, Diagnostic, ObjectKind, Options } from "./types";

export type * from "./types";

export type CallName = Call["type"];

export type Request<K extends CallName> = { type: K } & Options & Extract<Call, { type: K }>;

/** `answer` is null when the request failed before it had one. */
export interface Response<K extends CallName> {
  answer: Answers[K] | null;
  diagnostics: Diagnostic[];
}

type Answers = { [A in Answer as A["type"]]: A["answer"] };

export type ScriptOptions = Pick<Request<"exec">, "set" | "cells">;

export type DatasetKind = Exclude<ObjectKind, "table" | "file_table">;

export function wasInterrupted(diagnostics: Diagnostic[]): boolean {
  return diagnostics.some(({ kind }) => kind === "interrupted");
}
