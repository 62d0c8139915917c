// Reads lesson.md, as docs/guide/lessons.md describes it.

import type { Code, Heading, RootContent, Table } from "mdast";
import { toString } from "mdast-util-to-string";
import * as v from "valibot";
import { parse as parseYaml } from "yaml";
import { type Aside, type Question, parseAside } from "./asides";
import { type Command, parseCommand } from "./commands";
import { blocksOf, sourceOf } from "./markdown";
import { type ExpectedOutcome, parseOutcomes } from "./outcomes";

export const DATASET_VIEWS = [
  "data",
  "timeline",
  "schema",
  "versions",
  "quality",
  "refresh",
  "sql",
  "storage",
] as const;
export const PROJECT_VIEWS = ["console", "output", "updates", "problems"] as const;
export type View = (typeof DATASET_VIEWS | typeof PROJECT_VIEWS)[number];

export interface Lesson {
  title: string;
  /** Markdown. */
  introduction: string;
  steps: Step[];
}

export interface Step {
  title: string;
  /** Markdown. */
  text: string;
  /** Asks for a prediction, which the step's actions then bear out or not. */
  question: Question | null;
  /** Markdown, as is the solution. */
  hints: string[];
  solution: string | null;
  actions: Command[];
  /** `rule` is the expectation that the view "quality" opens on. */
  show: { view: View; dataset: string | undefined; rule: string | undefined } | null;
  /** A step is passed once its query gives these rows, and the last update had these outcomes. */
  check: Check | null;
  outcomes: ExpectedOutcome[];
}

export function hasCheck({ check, outcomes }: Step): boolean {
  return check !== null || outcomes.length > 0;
}

/** The files that the step copies and that its solution names. They are part of the solution. */
export function solutionFiles({ actions, solution }: Step): string[] {
  const copied = actions.flatMap((command) => (command.type === "copy" ? [command.from] : []));
  return copied.filter((path) => solution?.includes(`\`${path}\``));
}

export interface Check {
  query: string;
  columns: string[];
  rows: (string | null)[][];
}

const FRONT_MATTER = /^---\r?\n(.*?)\r?\n---(?=\r?\n)/s;
const FrontMatter = v.object({ order: v.optional(v.number()), clock: v.optional(v.string()) });

export function frontMatter(markdown: string): v.InferOutput<typeof FrontMatter> {
  return v.parse(FrontMatter, parseYaml(FRONT_MATTER.exec(markdown)?.[1] ?? "{}"));
}

export function parseLesson(markdown: string): Lesson {
  // Blanked and not cut, so that errors give the right line.
  const source = markdown.replace(FRONT_MATTER, (matter) => matter.replace(/./g, ""));
  const opening: RootContent[] = [];
  const sections: { heading: Heading; nodes: RootContent[] }[] = [];
  for (const node of blocksOf(source)) {
    if (node.type === "heading" && node.depth === 2) sections.push({ heading: node, nodes: [] });
    else (sections.at(-1)?.nodes ?? opening).push(node);
  }

  const [title, ...introduction] = opening;
  if (title?.type !== "heading") throw new Error("A lesson starts with its title, as “# Title”.");
  if (sections.length === 0)
    throw new Error("A lesson needs a step, which starts with “## Title”.");
  return {
    title: toString(title),
    introduction: sourceOf(introduction, source),
    steps: sections.map(({ heading, nodes }) => parseStep(toString(heading), nodes, source)),
  };
}

function parseStep(title: string, nodes: RootContent[], source: string): Step {
  const step: Step = {
    title,
    text: "",
    question: null,
    hints: [],
    solution: null,
    actions: [],
    show: null,
    check: null,
    outcomes: [],
  };
  const prose: RootContent[] = [];
  /** The last block that is text or an aside. */
  let previous: RootContent | undefined;
  for (const node of nodes) {
    try {
      const aside = parseAside(node, source);
      const shown = directive(node, "show");
      const outcomes = directive(node, "check-update");
      if (isCode(node, "sh")) step.actions.push(...parseActions(node));
      else if (shown !== null) step.show = parseShow(shown);
      else if (outcomes !== null) step.outcomes.push(...parseOutcomes(outcomes));
      else if (node.type === "table" && isCode(previous, "sql")) {
        if (step.check) throw new Error("A step has one check. Start a new step for this one.");
        step.check = parseCheck(previous, node);
        prose.pop();
        previous = prose.at(-1);
      } else {
        if (aside) addAside(step, aside);
        else prose.push(node);
        previous = node;
      }
    } catch (cause) {
      throw new Error(`Line ${node.position?.start.line}: ${(cause as Error).message}`, { cause });
    }
  }
  return { ...step, text: sourceOf(prose, source) };
}

function addAside(step: Step, aside: Aside): void {
  if (aside.type === "question") {
    if (step.question) throw new Error("A step has one question. Start a new step for this one.");
    step.question = aside.question;
  } else if (aside.type === "hint") {
    step.hints.push(aside.text);
  } else {
    step.solution = step.solution === null ? aside.text : `${step.solution}\n\n${aside.text}`;
  }
}

function isCode<L extends string>(
  node: RootContent | undefined,
  language: L,
): node is Code & { lang: L } {
  return node?.type === "code" && node.lang === language;
}

function parseActions(block: Code): Command[] {
  const lines = block.value.split("\n").map((line) => line.trim());
  return lines.filter((line) => line !== "" && !line.startsWith("#")).map(parseCommand);
}

/** The text of a comment such as `<!-- NAME: TEXT -->`. Null for any other node. */
function directive(node: RootContent, name: string): string | null {
  const opening = new RegExp(`^<!--\\s*${name}:`);
  if (node.type !== "html" || !opening.test(node.value)) return null;
  return node.value
    .replace(opening, "")
    .replace(/-->\s*$/, "")
    .trim();
}

function parseShow(words: string): Step["show"] {
  const views = [...DATASET_VIEWS, ...PROJECT_VIEWS];
  const [name, dataset, rule] = words.split(/\s+/);
  const view = views.find((known) => known === name);
  if (!view) throw new Error(`There is no view “${name}” to show. Use one of ${views.join(", ")}.`);
  return { view, dataset, rule };
}

function parseCheck(query: Code, table: Table): Check {
  const [columns = [], ...rows] = table.children.map((row) =>
    row.children.map((cell) => toString(cell)),
  );
  return {
    query: query.value,
    columns,
    rows: rows.map((row) => row.map((cell) => (cell === "NULL" ? null : cell))),
  };
}
