import { Check, Copy } from "lucide-react";
import { type ReactNode, useId, useRef, useState } from "react";
import { SHARED_DATA_BYTES, packLink } from "../../project/share";
import { formatSize } from "../../project/units";
import { messageOf } from "../../state/notices";
import { linkTo } from "../../state/route";
import { getState } from "../../state/store";
import { Button, Callout } from "../../ui/controls";
import { Dialog } from "../../ui/Dialog";

export function ShareDialog({ onClose }: { onClose: () => void }): ReactNode {
  const [link] = useState(() => {
    try {
      return packLink(getState());
    } catch (error) {
      return { error: messageOf(error) };
    }
  });
  return (
    <Dialog title="Share this project" onClose={onClose}>
      {"error" in link ? (
        <Callout tone="red">{link.error}</Callout>
      ) : (
        <>
          <p>
            The link itself holds the code and small files, so nothing is uploaded. Whoever opens it
            gets a copy, and builds the tables by pressing Run.
          </p>
          <CopyField label="Link" text={linkTo({ share: link.packed })} />
          <CopyField
            label="Embed in a page"
            text={`<iframe src="${linkTo({ share: link.packed, embed: true })}" title="Lakeloom" width="100%" height="640"></iframe>`}
          />
          {link.leftOut.length > 0 && (
            <Callout tone="amber">
              A link holds {formatSize(SHARED_DATA_BYTES)} of data. Download the project to pass on
              these files too: {link.leftOut.join(", ")}
            </Callout>
          )}
        </>
      )}
    </Dialog>
  );
}

function CopyField({ label, text }: { label: string; text: string }): ReactNode {
  const input = useRef<HTMLInputElement>(null);
  const id = useId();
  const [copied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
    } catch {
      // With no clipboard to write to, the text is at least ready for Ctrl+C.
      input.current?.select();
    }
  };
  return (
    <div className="field">
      <span id={id}>{label}</span>
      <div className="row">
        <input
          ref={input}
          className="mono"
          aria-labelledby={id}
          readOnly
          value={text}
          onFocus={(event) => event.target.select()}
        />
        <Button icon={copied ? Check : Copy} aria-describedby={id} onClick={() => void copy()}>
          {copied ? "Copied" : "Copy"}
        </Button>
      </div>
    </div>
  );
}
