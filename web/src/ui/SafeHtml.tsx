import DOMPurify from "dompurify";
import { type ReactNode, useCallback, useMemo, useState } from "react";

/** The frame can fetch nothing. It has a light page, which such HTML is written for. */
const HEAD = `<!doctype html>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<style>:root { background: white; color: black; font: 14px system-ui, sans-serif }</style>`;
/** A link or a form could carry the project's data to another site. */
const WAYS_OUT = {
  FORBID_TAGS: ["form"],
  FORBID_ATTR: ["href", "xlink:href", "action", "formaction", "ping"],
  FORCE_BODY: true,
};
const MAX_HEIGHT = 600;

/** Safe for anyone's HTML: it runs no script, and its styles stay in a frame. */
export function SafeHtml({ html }: { html: string }): ReactNode {
  const [height, setHeight] = useState(0);
  const page = useMemo(() => HEAD + DOMPurify.sanitize(html, WAYS_OUT), [html]);
  // Its lines wrap anew in another width, and it has no height at all in a hidden tab.
  const followWidth = useCallback((frame: HTMLIFrameElement) => {
    const observer = new ResizeObserver(() => setHeight(contentHeight(frame)));
    observer.observe(frame);
    return () => observer.disconnect();
  }, []);
  return (
    <iframe
      ref={followWidth}
      title="HTML output"
      // Without `allow-scripts`, this only lets the page measure the content.
      sandbox="allow-same-origin"
      srcDoc={page}
      style={{ width: "100%", border: 0, height: Math.min(height, MAX_HEIGHT) }}
      onLoad={({ currentTarget }) => setHeight(contentHeight(currentTarget))}
    />
  );
}

function contentHeight(frame: HTMLIFrameElement): number {
  return frame.contentDocument?.documentElement?.offsetHeight ?? MAX_HEIGHT;
}
