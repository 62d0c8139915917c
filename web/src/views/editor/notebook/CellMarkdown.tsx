import { type ComponentProps, type ReactNode, memo, useState } from "react";
import { createPortal } from "react-dom";
import type { Components } from "react-markdown";
import { Dialog } from "../../../ui/Dialog";
import { Markdown } from "../../../ui/Markdown";
import { plainHtml } from "./plainHtml";

const PLUGINS = [plainHtml];

const COMPONENTS: Components = {
  a: Link,
  img: ({ alt }) => <small>[Picture not shown{alt && `: ${alt}`}]</small>,
  // The box of a task list, which is no control.
  input: ({ checked }) => (checked ? "☑" : "☐"),
};

export const CellMarkdown = memo(function CellMarkdown({ text }: { text: string }): ReactNode {
  if (text.trim() === "") return <p className="muted">An empty cell of text.</p>;
  return (
    <Markdown components={COMPONENTS} rehypePlugins={PLUGINS}>
      {text}
    </Markdown>
  );
});

/** Code can write a notebook, and put the user's data into a link. So its address is shown first. */
function Link({ href = "", children }: ComponentProps<"a">): ReactNode {
  const [isAsking, setAsking] = useState(false);
  if (!/^https?:\/\//i.test(href)) return children;
  const perform = (): void => void open(href, "_blank", "noreferrer");
  return (
    <>
      <button type="button" className="link" title={href} onClick={() => setAsking(true)}>
        {children}
      </button>
      {isAsking &&
        createPortal(
          <Dialog
            title="Open this address?"
            action={{ label: "Open", perform }}
            onClose={() => setAsking(false)}
          >
            <pre>{href}</pre>
            <p>That site gets all that the address contains.</p>
          </Dialog>,
          document.body,
        )}
    </>
  );
}
