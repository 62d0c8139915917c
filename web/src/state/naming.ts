import { tidyName } from "../project/names";
import { updateProject } from "./store";

export function checkedName(typed: string): string {
  const name = tidyName(typed);
  if (name === "") throw new Error("A project needs a name.");
  return name;
}

export function renameProject(typed: string): void {
  const name = checkedName(typed);
  updateProject({ name });
  showInTitle(name);
}

export function showInTitle(name: string): void {
  document.title = `${name} · Lakeloom`;
}
