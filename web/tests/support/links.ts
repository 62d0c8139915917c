import { encode } from "../../src/project/files";
import { newWorkspace } from "../../src/project/project";
import { packLink } from "../../src/project/share";

/** The fragment of a link to a stranger's project with these files. */
export function linkTo(files: Record<string, string>): string {
  const given = new Map(Object.entries(files).map(([path, text]) => [path, encode(text)]));
  return `#share=${packLink(newWorkspace(given, { name: "A stranger's" })).packed}`;
}
