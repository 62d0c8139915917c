// Courses write much of their Markdown as HTML. This keeps its text and structure, and no styles,
// scripts or sources. What it gives is drawn by React as the rest of the Markdown is.

import DOMPurify from "dompurify";
import type { ExtraProps } from "react-markdown";

type Element = NonNullable<ExtraProps["node"]>;
type Child = Element["children"][number];

const TAGS =
  `a b blockquote br code dd del details div dl dt em h1 h2 h3 h4 h5 h6 hr i img kbd li ol p
  pre s slot strong sub summary sup table tbody td tfoot th thead tr u ul`.split(/\s+/);
const ATTRIBUTES = ["alt", "colSpan", "href", "rowSpan"];

/** A rehype plugin. */
export function plainHtml(): (tree: { children: Child[] }) => void {
  return parseHtmlIn;
}

/** One piece of HTML may open a tag that a later one closes, so slots stand for what is between. */
function parseHtmlIn(parent: { children: Child[] }): void {
  const { children } = parent;
  for (const child of children) if (child.type === "element") parseHtmlIn(child);
  if (!children.some((child) => child.type === "raw")) return;

  const slots = new Map(children.map((child, index) => [String(index), child]));
  const pieces = children.map((child, index) =>
    child.type === "raw" ? child.value : `<slot>${index}</slot>`,
  );
  const fragment = DOMPurify.sanitize(pieces.join(""), {
    ALLOWED_TAGS: TAGS,
    ALLOWED_ATTR: ATTRIBUTES,
    RETURN_DOM_FRAGMENT: true,
  });
  parent.children = fragment ? childrenOf(fragment, slots) : [];
}

function childrenOf(parent: Node, slots: Map<string, Child>): Child[] {
  return [...parent.childNodes].flatMap((node): Child | Child[] => {
    if (!(node instanceof HTMLElement)) return { type: "text", value: node.textContent ?? "" };
    if (node.localName === "slot") {
      // Each is filled once, or a few slots of the author's own could multiply the text.
      const child = slots.get(node.textContent);
      slots.delete(node.textContent);
      return child ?? [];
    }
    const attributes = ATTRIBUTES.map((name) => [name, node.getAttribute(name)] as const);
    return {
      type: "element",
      tagName: node.localName,
      properties: Object.fromEntries(attributes.filter(([, value]) => value !== null)),
      children: childrenOf(node, slots),
    };
  });
}
