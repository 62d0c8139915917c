// A lesson's actions are the commands that a terminal user would type.

import type { Options, Selection } from "../engine/protocol";
import { baseName, projectPath } from "../project/paths";

export type Command = { text: string; shouldFail: boolean } & (
  | { type: "copy"; from: string; to: string }
  | { type: "run"; options: Options & Selection }
  | { type: "exec"; path: string; options: Options }
  | { type: "sql"; statements: string; options: Options }
);

export function parseCommand(line: string): Command {
  const tokens: string[] = line.match(/#.*|(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  const comment = tokens.at(-1)?.startsWith("#") ? tokens.pop() : undefined;
  const common = { text: tokens.join(" "), shouldFail: /^#\s*fails\b/.test(comment ?? "") };
  const [program, first, ...rest] = tokens.map((token) =>
    token.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"),
  );

  if (program === "cp" && first && rest[0] && rest.length === 1) {
    const intoFolder = rest[0] === "." || rest[0].endsWith("/");
    const to = projectPath(rest[0], intoFolder ? baseName(first) : "");
    return { ...common, type: "copy", from: projectPath(first), to };
  }
  if (program === "lakeloom") {
    const { options, operands } = parseArguments(rest);
    const operand = operands.length === 1 ? operands[0] : undefined;
    if (first === "run" && operands.length === 0) return { ...common, type: "run", options };
    if (first === "exec" && operand)
      return { ...common, type: "exec", path: projectPath(operand), options };
    if (first === "sql" && operand) return { ...common, type: "sql", statements: operand, options };
  }
  throw new Error(
    `The page cannot do “${common.text}”. It knows cp FILE TARGET, lakeloom run, ` +
      "lakeloom exec FILE and lakeloom sql STATEMENTS.",
  );
}

function parseArguments(words: string[]): { options: Options & Selection; operands: string[] } {
  const options: Options & Selection = {};
  const operands: string[] = [];
  const remaining = words.values();
  for (const word of remaining) {
    const value = (): string => {
      const next = remaining.next();
      if (next.done) throw new Error(`${word} needs a value.`);
      return next.value;
    };
    if (word === "--full-refresh-all") options.full_refresh_all = true;
    else if (word === "--full-refresh") options.full_refresh = value().split(",");
    else if (word === "--refresh") options.refresh = value().split(",");
    else if (word === "--now") options.now = value();
    else if (word === "--conf") {
      const [key = "", ...rest] = value().split("=");
      options.conf = { ...options.conf, [key]: rest.join("=") };
    } else if (word.startsWith("--")) throw new Error(`The page does not know the option ${word}.`);
    else operands.push(word);
  }
  return { options, operands };
}

export function describeCommand(command: Command): string {
  switch (command.type) {
    case "copy":
      return `Add ${baseName(command.from)}`;
    case "exec":
      return `Execute ${baseName(command.path)}`;
    case "sql":
      return "Execute the SQL";
    case "run":
      return command.options.full_refresh_all || command.options.full_refresh
        ? "Start a full refresh"
        : "Start an update";
  }
}

/** What the button's label leaves out: the options, or the statements. Null when it says it all. */
export function detailOf(command: Command): string | null {
  if (command.type === "copy") return null;
  const hasMore = command.type === "sql" || Object.keys(command.options).length > 0;
  return hasMore ? command.text : null;
}
