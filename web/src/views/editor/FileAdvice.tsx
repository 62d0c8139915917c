// What to do about a data file whose rows are in no table.

import { FolderInput, RotateCcw } from "lucide-react";
import { type ReactNode, useCallback } from "react";
import { useShallow } from "zustand/shallow";
import type { ColumnFit } from "../../project/columnFit";
import { baseName } from "../../project/paths";
import { countOf } from "../../project/units";
import { lastParts } from "../../state/datasets";
import { type Offer, addToTable, findCompanions, findOffers } from "../../state/feeding";
import { type FolderFeed, folderFeeds, isUnused } from "../../state/feeds";
import { attempt } from "../../state/notices";
import { runUpdate } from "../../state/running";
import { useStore } from "../../state/store";
import { useLoaded } from "../../state/useLoaded";
import { Button } from "../../ui/controls";

export function ChangedFile({ path }: { path: string }): ReactNode {
  const datasets = useStore(
    useShallow(({ ingested }) => {
      const outdated = ingested.filter(({ changed }) => changed.includes(path));
      return [...new Set(outdated.map(({ dataset }) => dataset))];
    }),
  );
  const working = useStore((state) => state.activity.state === "working");
  if (datasets.length === 0) return null;
  const names = datasets.map((name) => lastParts(name, 1)).join(", ");
  return (
    <div className="file-advice callout" data-tone="amber">
      <p>This file has changed since it was read. Its old rows are still in {names}.</p>
      <Button
        icon={RotateCcw}
        title="Empties the table, and reads all of its files as they are now"
        aria-disabled={working}
        onClick={() => void runUpdate({ full_refresh: datasets })}
      >
        Read all files again
      </Button>
    </div>
  );
}

/** The tables that have the columns of a file which nothing reads. */
export function Offers({ path, options }: { path: string; options: string }): ReactNode {
  // The graph is a new object after every keystroke, and its feeds seldom change with it.
  const feeds = useStore((state) =>
    JSON.stringify(isUnused(state, path) ? folderFeeds(state) : []),
  );
  const { value, loading } = useLoaded(
    useCallback(
      (_, signal) => findOffers(path, options, JSON.parse(feeds) as FolderFeed[], signal),
      [path, options, feeds],
    ),
  );
  if (loading) return null;
  return value?.map((offer) => <OfferRow key={offer.feed.folder} path={path} offer={offer} />);
}

function OfferRow({ path, offer }: { path: string; offer: Offer }): ReactNode {
  const { feed, fit, twin } = offer;
  const { value: companions } = useLoaded(
    useCallback((_, signal) => findCompanions(path, offer, signal), [path, offer]),
  );
  const table = lastParts(feed.dataset, 1);
  return (
    <div className="file-advice callout" data-tone={twin ? "amber" : "accent"}>
      <p>
        {twin
          ? `${table} already has these very rows, in ${baseName(twin)}.`
          : `This file has the columns of ${table}${differenceOf(fit)}.`}
      </p>
      <Button
        icon={FolderInput}
        primary={!twin}
        title={`Moves it to ${feed.folder}`}
        onClick={() => attempt(() => addToTable([path], feed))}
      >
        Add to {table}
      </Button>
      {!twin && companions && companions.length > 0 && (
        <Button onClick={() => attempt(() => addToTable([path, ...companions], feed))}>
          Add all {countOf(companions.length + 1, "file")} like it
        </Button>
      )}
    </div>
  );
}

function differenceOf({ added, missing }: ColumnFit): string {
  if (added.length > 0) return `, and also ${added.join(", ")}`;
  return missing.length > 0 ? `, except ${missing.join(", ")}` : "";
}
