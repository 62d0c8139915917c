import { FileDown } from "lucide-react";
import { type ReactNode, useCallback, useState } from "react";
import { countOf, formatNumber } from "../project/units";
import { type Row, type Sort, pageQuery } from "../sql/rows";
import { downloadRows } from "../state/downloads";
import type { Query, Rows } from "../state/engine";
import { attempt } from "../state/notices";
import { useLoaded } from "../state/useLoaded";
import { Button, Scroll } from "./controls";
import { Grid, MAX_GRID_ROWS } from "./Grid";
import { Remedies } from "./Remedies";
import { WhenLoaded } from "./WhenLoaded";

/** Two pages are held, which covers any screen wherever it is scrolled to. */
const PAGE_ROWS = 200;

interface Props {
  name: string;
  query: string;
  /** Offers the rows as files. */
  downloadable?: boolean;
}

/** A query's rows, sorted by the engine and fetched as they scroll into view. */
export function QueryGrid({ name, query, downloadable = false }: Props): ReactNode {
  const head = useLoaded(
    useCallback(
      async (ask: Query) => {
        const first = await ask(pageQuery(query, [], null, 0, PAGE_ROWS));
        const counted =
          first.rows.length < PAGE_ROWS ? null : await ask(`SELECT count(*) FROM (${query})`);
        return { query, first, total: counted ? Number(counted.rows[0]?.[0]) : first.rows.length };
      },
      [query],
    ),
  );
  return (
    <WhenLoaded loaded={head}>
      {(loaded) => (
        <>
          <Pages name={name} {...loaded} />
          <Warnings warnings={loaded.first.warnings} />
          <div className="toolbar grid-footer">
            <span className="spacer">
              {countOf(loaded.total, "row")}
              {loaded.total > MAX_GRID_ROWS &&
                `, of which the first ${formatNumber(MAX_GRID_ROWS)} are shown`}
            </span>
            {downloadable &&
              (["csv", "parquet"] as const).map((format) => (
                <Button
                  key={format}
                  icon={FileDown}
                  onClick={() => attempt(() => downloadRows(query, name, format))}
                >
                  {format === "csv" ? "CSV" : "Parquet"}
                </Button>
              ))}
          </div>
        </>
      )}
    </WhenLoaded>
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

function Pages({
  name,
  query,
  first,
  total,
}: {
  name: string;
  query: string;
  first: Rows;
  total: number;
}): ReactNode {
  const [sort, onSort] = useState<Sort | null>(null);
  const [offset, setOffset] = useState(0);
  const onScroll = useCallback(
    (firstRow: number) => setOffset(firstRow - (firstRow % PAGE_ROWS)),
    [],
  );
  const isComplete = sort === null && total === first.rows.length;
  const page = useLoaded(
    useCallback(
      async (ask: Query) => {
        if (isComplete) return { offset: 0, rows: first.rows };
        const { rows } = await ask(pageQuery(query, first.columns, sort, offset, 2 * PAGE_ROWS));
        return { offset, rows };
      },
      [query, first, isComplete, sort, offset],
    ),
  );
  if (page.error !== null && !page.loading)
    return <WhenLoaded loaded={page}>{() => null}</WhenLoaded>;

  const held = isComplete || !page.value ? { offset: 0, rows: first.rows } : page.value;
  const rowAt = (index: number): Row | undefined => held.rows[index - held.offset];
  return (
    <Grid
      label={`Rows of ${name}`}
      columns={first.columns}
      rows={first.rows}
      paging={{ total, rowAt, onScroll }}
      sorting={{ sort, onSort }}
    />
  );
}
