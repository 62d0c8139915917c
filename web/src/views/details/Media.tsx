import type { ReactNode } from "react";
import type { Media } from "../../engine/protocol";
import { lazily } from "../../ui/lazily";

const SafeHtml = lazily(async () => (await import("../../ui/SafeHtml")).SafeHtml);

/** What `displayHTML` or a figure has shown. */
export function MediaView({ media: { text, html, png } }: { media: Media }): ReactNode {
  if (png !== null) return <img alt={text} src={`data:image/png;base64,${png}`} />;
  return html === null ? <pre>{text}</pre> : <SafeHtml html={html} />;
}
