import type { RootContent } from "mdast";
import remarkGfm from "remark-gfm";
import remarkParse from "remark-parse";
import { unified } from "unified";

export function blocksOf(source: string): RootContent[] {
  return unified().use(remarkParse).use(remarkGfm).parse(source).children;
}

/** The Markdown that the nodes were read from. */
export function sourceOf(nodes: RootContent[], source: string): string {
  return nodes
    .map(({ position }) => source.slice(position?.start.offset, position?.end.offset))
    .join("\n\n");
}
