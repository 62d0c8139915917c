import { FileDown } from "lucide-react";
import { type ReactNode, useCallback, useState } from "react";
import type { Column } from "../engine/protocol";
import { type Row, type Sort, pageQuery } from "../sql/rows";
import type { Source } from "../sql/source";
import { downloadRows } from "../state/downloads";
import type { Query, Rows } from "../state/engine";
import { attempt } from "../state/notices";
import { useLoaded } from "../state/useLoaded";
import { Button, Scroll } from "./controls";
import { Grid } from "./Grid";
import { Remedies } from "./Remedies";
import { ResultViews } from "./ResultViews";
import { WhenLoaded } from "./WhenLoaded";

/** Two pages are held, which covers any screen wherever it is scrolled to. */
const PAGE_ROWS = 200;

interface Props {
  name: string;
  query: string;
  /** Offers the rows as files. */
  downloadable?: boolean;
  /** Lets the user select a row, and is shown below the rows while one is selected. */
  rowActions?: (columns: Column[], row: Row) => ReactNode;
}

/** A query's rows, sorted by the engine and fetched as they scroll into view, or their chart. */
export function QueryGrid({ name, query, downloadable = false, rowActions }: Props): ReactNode {
  const head = useLoaded(
    useCallback(
      async (ask: Query) => {
        const first = await ask(pageQuery(query, [], null, 0, PAGE_ROWS));
        const counted =
          first.rows.length < PAGE_ROWS ? null : await ask(`SELECT count(*) FROM (${query})`);
        const total = counted ? Number(counted.rows[0]?.[0]) : first.rows.length;
        return { query, total, columns: first.columns, rows: first.rows, warnings: first.warnings };
      },
      [query],
    ),
  );
  return (
    <WhenLoaded loaded={head}>
      {(source) => (
        <ResultViews
          source={source}
          actions={downloadable && <Downloads name={name} query={query} />}
        >
          <Pages name={name} source={source} rowActions={rowActions} />
          <Warnings warnings={source.warnings} />
        </ResultViews>
      )}
    </WhenLoaded>
  );
}

function Downloads({ name, query }: Props): ReactNode {
  return (
    <span className="row">
      {(["csv", "parquet"] as const).map((format) => (
        <Button
          key={format}
          icon={FileDown}
          onClick={() => attempt(() => downloadRows(query, name, format))}
        >
          {format === "csv" ? "CSV" : "Parquet"}
        </Button>
      ))}
    </span>
  );
}

/** Such as dates that can mean two things, or ragged rows. */
function Warnings({ warnings }: Pick<Rows, "warnings">): ReactNode {
  if (warnings.length === 0) return null;
  return (
    <div className="grid-warnings" data-tone="amber">
      <Scroll label="Warnings">
        {warnings.map(({ message, help, remedies, position }, index) => (
          <div key={index}>
            <p>{[message, ...help].join("; ")}</p>
            {/* The page wrote this query, so there is no code to put a reader's option in. */}
            <Remedies
              of={{ remedies: remedies.filter(({ type }) => type !== "read_option"), position }}
            />
          </div>
        ))}
      </Scroll>
    </div>
  );
}

interface PagesProps extends Pick<Props, "name" | "rowActions"> {
  source: Source & { query: string };
}

function Pages({ name, source, rowActions }: PagesProps): ReactNode {
  const { query, columns, rows: firstRows, total } = source;
  const [sort, onSort] = useState<Sort | null>(null);
  const [selected, onSelect] = useState<number | null>(null);
  const [offset, setOffset] = useState(0);
  const onScroll = useCallback(
    (firstRow: number) => setOffset(firstRow - (firstRow % PAGE_ROWS)),
    [],
  );
  const isComplete = sort === null && total === firstRows.length;
  const page = useLoaded(
    useCallback(
      async (ask: Query) => {
        if (isComplete) return { offset: 0, rows: firstRows };
        const { rows } = await ask(pageQuery(query, columns, sort, offset, 2 * PAGE_ROWS));
        return { offset, rows };
      },
      [query, columns, firstRows, isComplete, sort, offset],
    ),
  );
  if (page.error !== null && !page.loading)
    return <WhenLoaded loaded={page}>{() => null}</WhenLoaded>;

  const held = isComplete || !page.value ? { offset: 0, rows: firstRows } : page.value;
  const rowAt = (index: number): Row | undefined => held.rows[index - held.offset];
  const selectedRow = selected === null ? undefined : rowAt(selected);
  return (
    <>
      <Grid
        label={`Rows of ${name}`}
        columns={columns}
        rows={firstRows}
        paging={{ total, rowAt, onScroll }}
        sorting={{ sort, onSort }}
        selection={rowActions && { selected, onSelect }}
      />
      {selectedRow && rowActions?.(columns, selectedRow)}
    </>
  );
}
