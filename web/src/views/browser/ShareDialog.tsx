import { Check, Copy, Download } from "lucide-react";
import { type ReactNode, useId, useMemo, useRef, useState } from "react";
import { type Link, SHARED_DATA_BYTES, SHARED_TABLE_BYTES, packLink } from "../../project/share";
import { formatSize } from "../../project/units";
import {
  type Extent,
  copyOfProject,
  downloadProject,
  needsItsTables,
} from "../../state/browser/copies";
import { describeMissing } from "../../state/missing";
import { attempt, messageOf } from "../../state/notices";
import { linkTo } from "../../state/route";
import { getState } from "../../state/store";
import { Button, Callout } from "../../ui/controls";
import { Dialog } from "../../ui/Dialog";
import { Choice } from "../Choice";

const EXTENTS: Record<Extent, { label: string; detail: string }> = {
  everything: {
    label: "As it is now",
    detail: "With the tables and their earlier versions, which include deleted rows.",
  },
  files: { label: "Without the tables", detail: "Run builds what it can from the files." },
  lesson_start: {
    label: "From the start of the lesson",
    detail: "With its first files, and none of your changes.",
  },
};

export function ShareDialog({ onClose }: { onClose: () => void }): ReactNode {
  const [offered] = useState(offeredExtents);
  const [extent, setExtent] = useState<Extent>("everything");
  const link = useMemo(() => {
    try {
      return packLink(copyOfProject(extent));
    } catch (error) {
      return { error: messageOf(error) };
    }
  }, [extent]);
  return (
    <Dialog title="Share this project" onClose={onClose}>
      <p>
        The link itself holds the project, so nothing is uploaded. Whoever opens it gets a copy.
      </p>
      {offered.length > 1 &&
        offered.map((each) => (
          <Choice key={each} checked={each === extent} onChoose={() => setExtent(each)}>
            {EXTENTS[each].label}
            <small>{EXTENTS[each].detail}</small>
          </Choice>
        ))}
      {"error" in link ? <Callout tone="red">{link.error}</Callout> : <LinkFields link={link} />}
      <div>
        <Button icon={Download} onClick={() => attempt(() => downloadProject(extent))}>
          Download as a zip
        </Button>
      </div>
    </Dialog>
  );
}

function offeredExtents(): Extent[] {
  const state = getState();
  const offered: Extent[] = ["everything"];
  if (needsItsTables(state)) offered.push("files");
  if (state.lessonStart) offered.push("lesson_start");
  return offered;
}

function LinkFields({ link: { packed, missing } }: { link: Link }): ReactNode {
  const lacks = describeMissing(missing);
  const embedded = linkTo({ share: packed, embed: true });
  return (
    <>
      {lacks.length > 0 && (
        <Callout tone="amber">
          The link is not a whole copy, and will say so. {lacks.join(" ")}
          <br />
          <small>
            A link has room for {formatSize(SHARED_DATA_BYTES)} of data files and{" "}
            {formatSize(SHARED_TABLE_BYTES)} of tables. A zip has room for more.
          </small>
        </Callout>
      )}
      <CopyField key={packed} label="Link" text={linkTo({ share: packed })} />
      <CopyField
        key={embedded}
        label="Embed in a page"
        text={`<iframe src="${embedded}" title="Lakeloom" width="100%" height="640"></iframe>`}
      />
    </>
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
