import type { ReactNode } from "react";
import { formatSize } from "../../project/units";
import { type Offer, useOffer } from "../../state/browser/offer";
import { acceptOffer, declineOffer } from "../../state/browser/projects";
import { attempt } from "../../state/notices";
import { Button, Callout, Empty } from "../../ui/controls";
import { Dialog } from "../../ui/Dialog";
import "./OfferedZip.css";

/** Fills the page until the zip of `#url=` is open, or declined. */
export function OfferedZip({ offer }: { offer: Offer }): ReactNode {
  const { url, stage } = offer;
  const accept = (): void => attempt(() => acceptOffer(offer));
  const decline = (): void => attempt(declineOffer);
  // The dialog also closes when the offer is accepted.
  const declineIfUnanswered = (): void => {
    if (useOffer.getState().offer === offer) decline();
  };
  const address = <code className="muted">{url.href}</code>;
  return (
    <main className="fill offered-zip">
      {stage.type === "asking" && (
        <Dialog
          key={url.href}
          title={`Open a project from ${url.host}?`}
          action={{ label: "Download and open", perform: accept }}
          onClose={declineIfUnanswered}
        >
          {address}
          <p>
            Lakeloom downloads this zip, without your cookies, and opens it as a new project. None
            of its code runs until you ask.
          </p>
        </Dialog>
      )}
      {stage.type === "downloading" && (
        <Empty>
          <h1>Downloading from {url.host}…</h1>
          <p>{formatSize(stage.bytes)} so far</p>
          <Button onClick={decline}>Cancel</Button>
        </Empty>
      )}
      {stage.type === "failed" && (
        <Empty>
          <h1>The project could not be opened</h1>
          {address}
          <div role="alert">
            <Callout tone="red">{stage.reason}</Callout>
          </div>
          <div className="row">
            <Button onClick={decline}>Go to the playground</Button>
            <Button primary onClick={accept}>
              Try again
            </Button>
          </div>
        </Empty>
      )}
    </main>
  );
}
