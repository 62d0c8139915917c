// The options of `read_files` as text, such as "sep => ';', header => true".

import { literal } from "./quote";

/** One argument. A comma inside quotes or brackets does not end it. */
const ARGUMENT = /(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\([^)]*\)|[^,])+/g;

export function option(name: string, value: string): string {
  return `${name} => ${literal(value)}`;
}

export function splitOptions(options: string): string[] {
  return (options.match(ARGUMENT) ?? []).map((each) => each.trim()).filter((each) => each !== "");
}

/** Both lists as one. Where they have the same option, `added` wins. */
export function withOptions(options: string, added: string): string {
  const byName = [...splitOptions(options), ...splitOptions(added)].map(
    (each) => [nameOf(each), each] as const,
  );
  return [...new Map(byName).values()].join(", ");
}

export function withoutOption(options: string, name: string): string {
  return splitOptions(options)
    .filter((each) => nameOf(each) !== name)
    .join(", ");
}

/** The encoding that the options name, if they name one. */
export function encodingOf(options: string): string | undefined {
  const given = splitOptions(options).find((each) => nameOf(each) === "encoding");
  return given && /=>\s*['"](.*)['"]$/.exec(given)?.[1];
}

/** One spelling for each option: in lower case, without a prefix, and not by its other name. */
export function usualName(name: string): string {
  const plain = name.toLowerCase().replace(/^cloudfiles\./, "");
  if (plain === "charset") return "encoding";
  if (plain === "delimiter") return "sep";
  if (plain === "inferschema") return "infercolumntypes";
  return plain;
}

function nameOf(argument: string): string {
  const [name = ""] = argument.split("=>");
  return usualName(name.replaceAll("`", "").trim());
}
