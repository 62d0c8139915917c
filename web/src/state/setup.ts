// The set-up of a project that was written for a platform, and its later waves of files.

import type { SetupPlan } from "../engine/protocol";
import { call, throwFirstError } from "./engine";
import { show } from "./focus";
import { inform } from "./notices";
import { carryOut, perform, runUpdate } from "./running";

/** The option that the user has chosen for each question, by its text. */
export type Answers = Record<string, string>;

/** Null if the settings have an error, which Problems shows. */
export async function planSetup(answers: Answers = {}): Promise<SetupPlan | null> {
  return (await call({ type: "plan_setup", answers })).answer;
}

/** Steps that only work on the platform may fail. The update then shows whether that matters. */
export async function carryOutSetup(answers: Answers): Promise<void> {
  const ending = await perform({
    text: "Carrying out the plan…",
    outlet: "output",
    work: () =>
      carryOut("the plan", "output", (onEvent) => call({ type: "set_up", answers }, { onEvent })),
  });
  if (ending === "completed") await runUpdate();
  else show("output");
}

export async function landNextWave(): Promise<void> {
  const ending = await perform({
    text: "Landing files…",
    work: async () => {
      const { answer, diagnostics } = await call({ type: "land" });
      throwFirstError(diagnostics);
      for (const { text, reason } of answer ?? []) inform(`${text}; ${reason}.`);
      return { state: "completed", text: "Landed the files" };
    },
  });
  if (ending === "completed") await runUpdate();
}
