import type { Engine } from "../engine/engine";
import type { Files } from "../project/files";

/** Where the engine runs and the project is kept: in this browser, or behind `lakeloom ui`. */
export interface Host {
  engine: Engine;
  /** Resolves once the present state is stored, or the user has been told why it is not. */
  save(): Promise<void>;
  /** Moves those of the paths that are `unread` into `files`. */
  load?(paths: string[]): Promise<void>;
  /** Fails unless the engine would run the code that the page shows. */
  prepareToRun?(): Promise<void>;
  /** The engine exports into the project, so a download passes through a place that users never see. */
  exportFolder: string;
  /** Reads an export and removes it. */
  takeExport(path: string): Promise<Uint8Array | undefined>;
  /** Set where the project cannot be exchanged for another. */
  hasOneProject?: true;
  /** Takes an upload that is a whole project. */
  openProject(files: Files, name: string): Promise<void>;
}

/** Given by the page's entry, so that neither build holds the other's host. */
export let host: Host;

export function setHost(given: Host): void {
  host = given;
}
