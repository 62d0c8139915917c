import { EngineClient } from "../../engine/client";
import { withChanges } from "../../project/files";
import { getState, setState } from "../store";

/** The one engine of the playground, working on the files in the store. */
export const engine = new EngineClient({
  files: () => getState().files,
  commit: (changes) => setState(({ files }) => ({ files: withChanges(files, changes) })),
  onStartingPython: (startingPython) => setState({ startingPython }),
  onBusy: (engineBusy) => setState({ engineBusy }),
});
