import { withChanges } from "../../project/files";
import type { Host } from "../host";
import { getState, setState } from "../store";
import { engine } from "./engine";
import { openFiles } from "./projects";
import { save } from "./saving";

export const browserHost: Host = {
  engine,
  save,
  exportFolder: "lakehouse/_downloads",
  takeExport(path) {
    const { files } = getState();
    setState({ files: withChanges(files, { removed: [path] }) });
    return Promise.resolve(files.get(path));
  },
  openProject: openFiles,
};
