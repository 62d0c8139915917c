import { useVirtualizer } from "@tanstack/react-virtual";
import { ChevronsRight } from "lucide-react";
import { type CSSProperties, type KeyboardEvent, type ReactNode, useMemo, useRef } from "react";
import { useSize } from "../../ui/useSize";
import { type Bar, type History, gapsOf } from "./history";
import { abbreviate } from "./labels";
import { type Scale, nearestPoint, ticksOf } from "./scale";
import "./Lanes.css";

const TICK_CHARACTER_WIDTH = 7;
/** The keys' column, in pixels. Its font is monospaced, and a key may take two lines. */
const KEY_COLUMN = { characterWidth: 7.25, padding: 24, most: 200, mostOfWidth: 0.36, lines: 2 };
const LANE_HEIGHT = { least: 34, most: 72 };
const KEY_STEPS = new Map([
  ["ArrowLeft", -1],
  ["ArrowDown", -1],
  ["ArrowRight", 1],
  ["ArrowUp", 1],
]);

interface Props {
  history: History;
  keyName: string;
  scale: Scale;
  touched: Set<Bar>;
  asOf: string;
  onAsOf: (point: string) => void;
  selected: Bar | null;
  onSelect: (bar: Bar) => void;
}

const percent = (share: number): string => `${100 * share}%`;

export function Lanes({
  history,
  keyName,
  scale,
  touched,
  asOf,
  onAsOf,
  selected,
  onSelect,
}: Props): ReactNode {
  const { lanes, points } = history;
  const scroller = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: lanes.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => LANE_HEIGHT.least,
    overscan: 6,
  });
  // A few lanes grow to use the room. They all fit then, so the virtualizer draws them all.
  const room = virtualizer.scrollRect?.height ?? 0;
  const height = Math.max(
    LANE_HEIGHT.least,
    Math.min(LANE_HEIGHT.most, Math.floor(room / lanes.length)),
  );

  const [measure, axis] = useSize();
  const labelWidth =
    (Math.max(...points.slice(-50).map(({ length }) => length)) + 2) * TICK_CHARACTER_WIDTH;
  const ticks = ticksOf(points, scale, labelWidth / (axis?.width ?? 1));
  const labels = useMemo(() => lanes.map(({ label }) => label), [lanes]);
  const keyCharacters = charactersPerLine([keyName, ...labels], virtualizer.scrollRect?.width);
  const keyWidth = keyCharacters * KEY_COLUMN.characterWidth + KEY_COLUMN.padding;
  const span = ({ start, end }: Pick<Bar, "start" | "end">): CSSProperties => ({
    left: percent(scale(start)),
    width: percent(scale(end) - scale(start)),
  });

  return (
    <div className="fill lanes" style={{ "--key-width": `${keyWidth}px` } as CSSProperties}>
      <div className="lane axis">
        <small className="clip">{keyName}</small>
        <div ref={measure} className="track">
          {ticks.map(({ point, side }) => (
            <small
              key={point}
              className="tick"
              data-side={side}
              style={{ left: percent(scale(point)) }}
            >
              {point}
            </small>
          ))}
          <Slider points={points} scale={scale} asOf={asOf} onAsOf={onAsOf} />
        </div>
      </div>
      <div ref={scroller} className="scroll">
        <ul aria-label="Keys" style={{ height: height * lanes.length }}>
          {virtualizer.getVirtualItems().map(({ index }) => {
            const lane = lanes[index]!;
            return (
              <li
                key={lane.id}
                className="lane"
                aria-label={`Key ${lane.label}`}
                style={{ top: index * height, height }}
              >
                <KeyLabel
                  label={lane.label}
                  labels={labels}
                  room={keyCharacters * KEY_COLUMN.lines}
                />
                <div className="track">
                  {gapsOf(lane).map((gap) => (
                    <small key={gap.start} className="gap clip" style={span(gap)}>
                      deleted
                    </small>
                  ))}
                  {lane.bars.map((bar) => (
                    <VersionBar
                      key={bar.start}
                      bar={bar}
                      history={history}
                      touched={touched.has(bar)}
                      style={span(bar)}
                      isSelected={bar === selected}
                      onClick={() => onSelect(bar)}
                    />
                  ))}
                  <span className="cursor" style={{ left: percent(scale(asOf)) }} />
                </div>
              </li>
            );
          })}
        </ul>
      </div>
    </div>
  );
}

/** As many as the longest label has, if the lanes can spare the width. */
function charactersPerLine(labels: string[], lanesWidth: number | undefined): number {
  const { characterWidth, padding, most, mostOfWidth } = KEY_COLUMN;
  const width = lanesWidth ? Math.min(most, lanesWidth * mostOfWidth) : most;
  const longest = labels.reduce((length, label) => Math.max(length, label.length), 0);
  return Math.min(longest, Math.max(4, Math.floor((width - padding) / characterWidth)));
}

interface KeyLabelProps {
  label: string;
  labels: string[];
  /** In characters. */
  room: number;
}

function KeyLabel({ label, labels, room }: KeyLabelProps): ReactNode {
  const shown = useMemo(() => abbreviate(label, labels, room), [label, labels, room]);
  return (
    <strong className="key-label" title={label}>
      {shown}
    </strong>
  );
}

/** Lies along the axis, and stops only where the table changes. */
function Slider({
  points,
  scale,
  asOf,
  onAsOf,
}: Pick<Props, "scale" | "asOf" | "onAsOf"> & { points: string[] }): ReactNode {
  const onKeyDown = (event: KeyboardEvent): void => {
    const step = KEY_STEPS.get(event.key);
    if (!step) return;
    event.preventDefault();
    onAsOf(points[points.indexOf(asOf) + step] ?? asOf);
  };
  return (
    <input
      type="range"
      aria-label="As of"
      aria-valuetext={asOf}
      max={1}
      step="any"
      value={scale(asOf)}
      onKeyDown={onKeyDown}
      onChange={({ target }) => onAsOf(nearestPoint(points, scale, target.valueAsNumber) ?? asOf)}
    />
  );
}

interface BarProps {
  bar: Bar;
  history: History;
  touched: boolean;
  isSelected: boolean;
  style: CSSProperties;
  onClick: () => void;
}

function VersionBar({
  bar: { start, end, row, changed },
  history,
  touched,
  isSelected,
  style,
  onClick,
}: BarProps): ReactNode {
  const { columns, valueColumns } = history;
  const description = [
    end === null ? `From ${start}, still open` : `From ${start} until ${end}`,
    ...valueColumns.map(
      (column) =>
        `${columns[column]?.name}: ${row[column] ?? "NULL"}${changed.includes(column) ? " (changed)" : ""}`,
    ),
  ].join("\n");
  // What changed comes first, since a short bar has room for little else.
  const unchanged = valueColumns.filter((column) => !changed.includes(column));
  return (
    <button
      type="button"
      className="version"
      aria-label={description}
      title={description}
      aria-current={isSelected}
      data-open={end === null}
      data-touched={touched}
      style={style}
      onClick={onClick}
    >
      <span className="clip">
        {changed.map((column) => (
          <mark key={column}>{row[column] ?? "NULL"}</mark>
        ))}
        {unchanged.map((column) => row[column] ?? "NULL").join(" · ")}
      </span>
      {end === null && <ChevronsRight />}
    </button>
  );
}
