// Hints, solutions and questions: block quotes with a label, so that they read well as plain text.

import type { List, RootContent } from "mdast";
import { blocksOf, sourceOf } from "./markdown";

/** All of its texts are Markdown. */
export interface Question {
  prompt: string;
  choices: { text: string; isRight: boolean }[];
  explanation: string;
}

export type Aside =
  { type: "hint" | "solution"; text: string } | { type: "question"; question: Question };

const QUOTE_MARKS = /^ {0,3}> ?/gm;
const LABEL = /^\*\*(Hint|Solution|Question):\*\*\s*/;
const CHECKBOX = /^\S+\s+\[.\]\s*/;

/** Null for any other node, which stays part of the step's text. */
export function parseAside(node: RootContent, source: string): Aside | null {
  if (node.type !== "blockquote") return null;
  const quoted = sourceOf([node], source).replace(QUOTE_MARKS, "");
  const label = LABEL.exec(quoted)?.[1];
  const text = quoted.replace(LABEL, "");
  if (label === "Hint") return { type: "hint", text };
  if (label === "Solution") return { type: "solution", text };
  if (label !== "Question") return null;
  const question = parseQuestion(text);
  return question && { type: "question", question };
}

/** Null for a question with no ticked choice, which is one to think about. */
function parseQuestion(text: string): Question | null {
  const blocks = blocksOf(text);
  const list = blocks.find(hasTickedItem);
  if (!list) return null;
  const place = blocks.indexOf(list);
  return {
    prompt: sourceOf(blocks.slice(0, place), text),
    choices: list.children.map((item) => ({
      text: sourceOf([item], text).replace(CHECKBOX, ""),
      isRight: item.checked === true,
    })),
    explanation: sourceOf(blocks.slice(place + 1), text),
  };
}

function hasTickedItem(node: RootContent): node is List {
  return node.type === "list" && node.children.some((item) => item.checked);
}
