import { NativeEngine } from "../../engine/native";
import { deleteFile, getFile } from "../../project/disk";
import type { Host } from "../host";
import { getState } from "../store";
import { load, refresh, save } from "./mirror";

const engine = new NativeEngine();

export const diskHost: Host = {
  engine: {
    async call(request, options) {
      // The engine reads the disk, and Python may write to it.
      await save();
      const response = await engine.call(request, options);
      if (["run", "exec", "run_cell", "set_up", "land"].includes(request.type)) await refresh();
      return response;
    },
    interrupt: () => engine.interrupt(),
  },
  save,
  load,
  async prepareToRun() {
    await refresh();
    if (getState().saving.state === "failed")
      throw new Error("Nothing was run, because some of your changes are not on disk.");
  },
  exportFolder: ".lakeloom-export",
  async takeExport(path) {
    const version = await getFile(path);
    await deleteFile(path, "anything");
    return version?.bytes;
  },
  hasOneProject: true,
  openProject: () =>
    Promise.reject(new Error("That is a whole project. Start lakeloom ui in its folder.")),
};
