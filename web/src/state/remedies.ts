// Does what a diagnostic's remedy says, where the terminal would print a command.

import type { Position, Remedy } from "../engine/protocol";
import { byteOrderMarkOf } from "../project/byteOrderMark";
import { decode, encode } from "../project/files";
import { readCells, withCell } from "../project/notebook";
import { baseName, extensionOf, freePath, isRunnable } from "../project/paths";
import { readSettings, settingsPath, writeSettings } from "../project/settings";
import { pythonWithReadOption, sqlWithReadOption } from "../sql/readOptions";
import { lastParts } from "./datasets";
import { applyWithUndo, createFile, writeFile } from "./editing";
import { askAgain } from "./findings";
import { jumpTo, openFile } from "./focus";
import { host } from "./host";
import { hasFile, pathsOf } from "./listing";
import { inform } from "./notices";
import { executeScript, runUpdate } from "./running";
import { getState, setState } from "./store";

const EXAMPLE =
  "CREATE OR REFRESH MATERIALIZED VIEW example\nAS SELECT id, id * 2 AS doubled FROM range(10);\n";

/** What the remedy's button says. One that ends in "…" asks a question first. */
export function labelOf(remedy: Remedy): string {
  switch (remedy.type) {
    case "full_refresh":
      return `Fully refresh ${lastParts(remedy.dataset, 1)}`;
    case "refresh":
      return `Refresh ${lastParts(remedy.dataset, 1)}`;
    case "run":
      return "Run the pipeline";
    case "destroy":
      return "Drop the pipeline’s datasets…";
    case "start_from_example":
      return "Add an example";
    case "execute":
      return remedy.path === null ? "Use a script…" : `Execute ${baseName(remedy.path)}`;
    case "set_parameter":
      return `Set ${remedy.key}…`;
    case "set_variable":
      return `Set ${remedy.name}…`;
    case "choose_cells":
      return "Choose cells…";
    case "read_option":
      return `Use ${remedy.option}`;
  }
}

/** `position` is that of the remedy's diagnostic. */
export async function applyRemedy(remedy: Remedy, position: Position | null): Promise<unknown> {
  switch (remedy.type) {
    case "full_refresh":
      return runUpdate({ full_refresh: [remedy.dataset] });
    case "refresh":
      return runUpdate({ refresh: [remedy.dataset] });
    case "run":
      return runUpdate();
    case "start_from_example":
      return createFile(unusedPath("transformations/example.sql"), EXAMPLE);
    case "read_option":
      return addReadOption(remedy.option, position);
    case "execute":
      if (remedy.path !== null) return executeAsScript(remedy.path);
      return setState({ question: { remedy, position } });
    case "destroy":
    case "set_parameter":
    case "set_variable":
    case "choose_cells":
      return setState({ question: { remedy, position } });
  }
}

export function setParameter(key: string, value: string): void {
  const { files } = getState();
  const path = settingsPath(files);
  const settings = readSettings(files);
  if (!settings) throw new Error(`${path} has an error. Open it from Files to correct it.`);
  const parameters = [...new Map(settings.parameters).set(key, value)];
  writeFile(path, writeSettings(files, { ...settings, parameters }));
  askAgain();
  inform(`Set ${key} in ${path}. Settings lists it.`);
}

export function isPipelineSource(path: string): boolean {
  return path.startsWith("transformations/") || (getState().graph?.files.includes(path) ?? false);
}

export function scriptPaths(): string[] {
  return pathsOf(getState()).filter(
    (path) => isRunnable(path) && extensionOf(path) !== "dbc" && !isPipelineSource(path),
  );
}

/** A file under transformations/ moves to the project's root first. */
export async function executeAsScript(path: string): Promise<void> {
  const script = path.startsWith("transformations/") ? await moveToRoot(path) : path;
  if (hasFile(getState(), script)) openFile(script);
  await executeScript(script);
}

export function unusedPath(wanted: string): string {
  return freePath(wanted, (path) => hasFile(getState(), path));
}

async function moveToRoot(path: string): Promise<string> {
  await host.load?.([path]);
  const bytes = getState().files.get(path);
  if (!bytes) throw new Error(`This project has no file ${path}.`);
  const target = unusedPath(baseName(path));
  const changes = { written: new Map([[target, bytes]]), removed: [path] };
  applyWithUndo(changes, `Moved ${path} to ${target}.`, new Map([[path, target]]));
  return target;
}

async function addReadOption(option: string, position: Position | null): Promise<void> {
  if (position) await host.load?.([position.path]);
  const bytes = position && getState().files.get(position.path);
  const text = bytes && decode(bytes);
  const edited = text && fileWithReadOption(text, position, option);
  if (!edited) {
    if (bytes) jumpTo(position);
    throw new Error(`The page cannot tell which reader is meant. Add this to it: ${option}`);
  }
  writeFile(position.path, encode(byteOrderMarkOf(bytes) + edited));
  openFile(position.path);
  inform(`Added ${option} to ${baseName(position.path)}.`);
}

function fileWithReadOption(text: string, position: Position, option: string): string | null {
  if (position.cell === null) return codeWithReadOption(text, position, option);
  const index = position.cell - 1;
  const cell = readCells(text)?.[index];
  const edited = cell && codeWithReadOption(cell.source, position, option);
  return edited ? withCell(text, index, edited) : null;
}

function codeWithReadOption(code: string, position: Position, option: string): string | null {
  const linesBefore = code.split("\n").slice(0, position.line - 1);
  const offset = linesBefore.reduce((sum, line) => sum + line.length + 1, position.column - 1);
  if (extensionOf(position.path) === "sql") return sqlWithReadOption(code, offset, option);
  return pythonWithReadOption(code, offset, option) ?? sqlWithReadOption(code, offset, option);
}
