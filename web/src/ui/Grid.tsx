import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown, ArrowUp } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useRef } from "react";
import type { Column } from "../engine/protocol";
import { type Row, type Sort, isNumeric, isSortable } from "../sql/rows";
import { type Tone, Value } from "./controls";
import "./Grid.css";

const ROW_HEIGHT = 28;
/** Browsers cap an element's height at about 17 million pixels. */
export const MAX_GRID_ROWS = 500_000;
const CHARACTER_WIDTH = 7.9;
const SAMPLED_ROWS = 100;
/** The headings lie above the rows, and the virtualizer does not know of them. */
const HEADING_HEIGHT = 48;
const KEY_STEPS = new Map([
  ["ArrowUp", -1],
  ["ArrowDown", 1],
]);

interface Props {
  label: string;
  columns: Column[];
  /** The first rows, which size the columns. They are all the rows unless `paging` is given. */
  rows: Row[];
  paging?: {
    total: number;
    rowAt: (index: number) => Row | undefined;
    onScroll: (firstRow: number) => void;
  };
  sorting?: { sort: Sort | null; onSort: (sort: Sort | null) => void };
  selection?: { selected: number | null; onSelect: (index: number) => void };
  toneOf?: (row: number, column: number) => Tone | undefined;
}

export function Grid({
  label,
  columns,
  rows,
  paging,
  sorting,
  selection,
  toneOf,
}: Props): ReactNode {
  const scroller = useRef<HTMLDivElement>(null);
  const total = paging?.total ?? rows.length;
  const virtualizer = useVirtualizer({
    count: Math.min(total, MAX_GRID_ROWS),
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 8,
    scrollPaddingEnd: HEADING_HEIGHT,
  });
  const visible = virtualizer.getVirtualItems();
  const firstRow = visible[0]?.index ?? 0;
  const onScroll = paging?.onScroll;
  useEffect(() => onScroll?.(firstRow), [onScroll, firstRow]);

  const onKeyDown = (event: KeyboardEvent): void => {
    const step = KEY_STEPS.get(event.key);
    if (!selection || !step || total === 0) return;
    event.preventDefault();
    const next = Math.max(0, Math.min((selection.selected ?? -1) + step, total - 1));
    selection.onSelect(next);
    virtualizer.scrollToIndex(next);
  };

  const gridTemplateColumns = columns
    .map((column, index) => `${widthOf(column, index, rows)}px`)
    .join(" ");
  return (
    <div
      ref={scroller}
      className="scroll grid"
      role="group"
      aria-label={label}
      tabIndex={0}
      onKeyDown={onKeyDown}
    >
      <table aria-label={label} aria-rowcount={total + 1}>
        <thead>
          <tr aria-rowindex={1} style={{ gridTemplateColumns }}>
            {columns.map((column, index) => (
              <Heading key={index} column={column} sorting={sorting} />
            ))}
          </tr>
        </thead>
        <tbody style={{ height: virtualizer.getTotalSize() }}>
          {visible.map(({ index, start, size }) => {
            const row = paging ? paging.rowAt(index) : rows[index];
            return (
              <tr
                key={index}
                aria-rowindex={index + 2}
                aria-current={selection && selection.selected === index}
                onClick={() => selection?.onSelect(index)}
                style={{ gridTemplateColumns, top: start, height: size }}
              >
                {columns.map(({ type }, column) => (
                  <td
                    key={column}
                    className="clip mono"
                    data-numeric={isNumeric(type)}
                    data-tone={toneOf?.(index, column)}
                    title={row?.[column] ?? undefined}
                  >
                    <Value value={row?.[column]} />
                  </td>
                ))}
              </tr>
            );
          })}
        </tbody>
      </table>
      {total === 0 && <p className="padded muted">No rows.</p>}
    </div>
  );
}

function Heading({
  column: { name, type },
  sorting,
}: {
  column: Column;
  sorting: Props["sorting"];
}): ReactNode {
  const order = sorting?.sort?.column === name ? sorting.sort.order : undefined;
  const next: Sort | null =
    order === "descending" ? null : { column: name, order: order ? "descending" : "ascending" };
  const content = (
    <>
      <span className="clip">{name}</span>
      {order && (order === "ascending" ? <ArrowUp /> : <ArrowDown />)}
      <small className="clip">{type}</small>
    </>
  );
  return (
    <th scope="col" aria-sort={order} data-numeric={isNumeric(type)} title={`${name} ${type}`}>
      {sorting && isSortable(type) ? (
        <button type="button" onClick={() => sorting.onSort(next)}>
          {content}
        </button>
      ) : (
        <div>{content}</div>
      )}
    </th>
  );
}

function widthOf({ name, type }: Column, index: number, rows: Row[]): number {
  const lengths = rows.slice(0, SAMPLED_ROWS).map((row) => row[index]?.length ?? 4);
  const characters = Math.max(name.length * 0.9 + 1.5, Math.min(type.length, 14) * 0.8, ...lengths);
  return Math.ceil(Math.min(characters, 60) * CHARACTER_WIDTH) + 26;
}
