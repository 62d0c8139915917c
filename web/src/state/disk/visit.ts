import { newWorkspace } from "../../project/project";
import { queue } from "../../project/queue";
import { takeToken } from "../../project/server";
import { readLakehouse } from "../findings";
import { showInTitle } from "../naming";
import { showWorkspace } from "../opening";
import { startUp } from "../running";
import { getState, setState, updateProject } from "../store";
import { refresh } from "./mirror";

const inTurn = queue();

/** Opens the project, or catches up with what other programs have done to its files and tables. */
export async function visit(): Promise<void> {
  takeToken();
  // Only the files are waited for in turn, because the engine may be busy for a long time.
  const isFirst = await inTurn(async () => {
    const isClosed = getState().phase !== "open";
    await (isClosed ? open() : refresh());
    return isClosed;
  });
  await (isFirst ? startUp() : readLakehouse());
}

async function open(): Promise<void> {
  try {
    const { name } = await refresh();
    showInTitle(name);
    showWorkspace(newWorkspace(getState().files, { name }));
    // The command line runs setup.sql, since only it knows whether the lakehouse is new.
    updateProject({ needsSetup: false });
  } catch (error) {
    setState({ phase: "unavailable" });
    throw error;
  }
}
