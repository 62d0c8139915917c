// A zip that the address offers with `#url=`.

import { create } from "zustand";
import { projectInZip, topFolderOf } from "../../project/archive";
import { downloadZip, zipName } from "../../project/download";
import type { Workspace } from "../../project/project";
import { messageOf } from "../notices";
import { workspaceOf } from "./finding";

export interface Offer {
  url: URL;
  /** Aborted when the visitor declines, or goes on to another address. */
  signal: AbortSignal;
  stage:
    | { type: "asking" }
    | { type: "downloading"; bytes: number }
    | { type: "failed"; reason: string };
}

export const useOffer = create<{ offer: Offer | null }>(() => ({ offer: null }));

/** Null if that fails, which the offer then tells, or if the visitor has gone on. */
export async function downloadOffered(offer: Offer): Promise<Workspace | null> {
  const { url, signal } = offer;
  const show = (stage: Offer["stage"]): void => {
    if (!signal.aborted) useOffer.setState({ offer: { ...offer, stage } });
  };
  const onProgress = (bytes: number): void => show({ type: "downloading", bytes });
  onProgress(0);
  try {
    const files = await downloadZip(url, { signal, credentials: "omit", onProgress });
    signal.throwIfAborted();
    // GitHub names a zip after the branch alone, and the folder in it after the repository too.
    const name = topFolderOf(files)?.name ?? zipName(url);
    const workspace = workspaceOf(projectInZip(files), name);
    return { ...workspace, project: { ...workspace.project, trusted: false } };
  } catch (error) {
    show({ type: "failed", reason: messageOf(error) });
    return null;
  }
}
