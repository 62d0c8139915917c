// Serves the wheels in packages/ with the site, beside a list of their names.

import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Plugin } from "vite";

const FOLDER = join(import.meta.dirname, "../packages");

export function wheels(): Plugin {
  return {
    name: "wheels",
    apply: "build",
    generateBundle() {
      const emit = (name: string, source: string | Uint8Array): void =>
        void this.emitFile({ type: "asset", fileName: `packages/${name}`, source });
      const names = readdirSync(FOLDER).filter((name) => name.endsWith(".whl"));
      for (const name of names) emit(name, readFileSync(join(FOLDER, name)));
      emit("index.json", JSON.stringify(names));
    },
  };
}
