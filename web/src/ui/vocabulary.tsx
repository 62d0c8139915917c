// How the engine's terms look and read, the same in every view.

import {
  CircleCheck,
  CircleDashed,
  CircleSlash,
  CircleX,
  Eye,
  Files,
  Layers,
  LoaderCircle,
  type LucideIcon,
  ScanEye,
  Table2,
  Waves,
  Zap,
} from "lucide-react";
import type { ReactNode } from "react";
import type { GraphNode, ListedTable, Refresh } from "../engine/protocol";
import { countOf } from "../project/units";
import type { Progress } from "../state/store";
import type { Tone } from "./controls";

interface Look {
  label: string;
  icon: LucideIcon;
  tone: Tone;
}

export const KINDS: Record<GraphNode["kind"], Look> = {
  streaming_table: { label: "Streaming table", icon: Zap, tone: "blue" },
  materialized_view: { label: "Materialized view", icon: Layers, tone: "violet" },
  materialized_lake_view: { label: "Materialized lake view", icon: Waves, tone: "accent" },
  temporary_view: { label: "Temporary view", icon: ScanEye, tone: "muted" },
  view: { label: "View", icon: Eye, tone: "muted" },
  table: { label: "Source table", icon: Table2, tone: "muted" },
  file_table: { label: "Table of files", icon: Table2, tone: "muted" },
  files: { label: "Files", icon: Files, tone: "amber" },
};

const STATUSES: Record<Progress["status"], Look> = {
  waiting: { label: "Waiting", icon: CircleDashed, tone: "muted" },
  refreshing: { label: "Refreshing", icon: LoaderCircle, tone: "accent" },
  completed: { label: "Completed", icon: CircleCheck, tone: "green" },
  failed: { label: "Failed", icon: CircleX, tone: "red" },
  skipped: { label: "Skipped", icon: CircleSlash, tone: "amber" },
};

const REFRESHES: Record<Refresh, string> = {
  none: "No refresh",
  incremental: "Incremental",
  full: "Full",
};

/** Such as "Incremental · 3 rows" or "Skipped". */
export function outcomeOf(progress: Progress): string {
  if (progress.status !== "completed" && progress.status !== "refreshing")
    return STATUSES[progress.status].label;
  const mode = REFRESHES[progress.refresh];
  return progress.refresh === "none" ? mode : `${mode} · ${countOf(progress.rows_written, "row")}`;
}

export function KindIcon({ kind }: Pick<GraphNode, "kind">): ReactNode {
  return <LabelledIcon {...KINDS[kind]} />;
}

/** In the catalog, a plain table need not be a source of anything. */
export function TableIcon({ kind }: Pick<ListedTable, "kind">): ReactNode {
  return <LabelledIcon {...KINDS[kind]} label={kind === "table" ? "Table" : KINDS[kind].label} />;
}

export function StatusIcon({ status }: Pick<Progress, "status">): ReactNode {
  return <LabelledIcon {...STATUSES[status]} />;
}

function LabelledIcon({ label, icon: Icon, tone }: Look): ReactNode {
  return (
    <Icon
      className={Icon === LoaderCircle ? "toned spin" : "toned"}
      data-tone={tone}
      role="img"
      aria-label={label}
    >
      <title>{label}</title>
    </Icon>
  );
}
