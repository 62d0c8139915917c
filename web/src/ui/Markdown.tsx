import type { ReactNode } from "react";
import ReactMarkdown, { type Components, type Options } from "react-markdown";
import remarkGfm from "remark-gfm";

const HARMLESS: Components = {
  a: ({ href, children }) => (
    <a href={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  ),
  // An image would be fetched, and so tell its host who is reading.
  img: ({ alt }) => alt,
};

interface Props extends Pick<Options, "components" | "rehypePlugins"> {
  children: string;
}

/** Safe for anyone's text: HTML is dropped, and links may only use harmless protocols. */
export function Markdown({ children, components, rehypePlugins }: Props): ReactNode {
  return (
    <div className="prose stack">
      <ReactMarkdown
        skipHtml
        remarkPlugins={[remarkGfm]}
        rehypePlugins={rehypePlugins}
        components={{ ...HARMLESS, ...components }}
      >
        {children}
      </ReactMarkdown>
    </div>
  );
}
