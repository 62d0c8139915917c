import type { CSSProperties, ReactNode } from "react";
import { countOf } from "../../project/units";
import { Empty } from "../controls";
import { type Drawing, formatAmount, formatShare, labelOf, titleOf } from "./words";

/** They can be told apart on both themes' surfaces. */
const COLORS = ["#2a9db0", "#efb118", "#4269d0", "#ff725c", "#3ca951", "#a463f2", "#ff8ab7"];
const REST_COLOR = "#9498a0";

interface Slice {
  label: string;
  value: number;
  color: string;
}

/** Plot has no pie, and a conic gradient is one. */
export function Pie({ drawing }: { drawing: Drawing<"groups"> }): ReactNode {
  const { sum, least } = drawing.marks;
  if (least < 0) return <Empty>A pie cannot show negative values. Choose a bar chart.</Empty>;
  if (sum === 0) return <Empty>A pie cannot show values that are all zero.</Empty>;
  const slices = slicesOf(drawing);
  return (
    <div className="pie">
      <div className="disc" style={discStyle(slices, sum)} />
      <ul aria-label={titleOf(drawing)} tabIndex={0}>
        {slices.map(({ label, value, color }, index) => (
          <li key={index}>
            <span className="swatch" style={{ background: color }} />
            <span className="clip" title={label}>
              {label}
            </span>{" "}
            <span>{formatAmount(value)}</span>{" "}
            <span className="muted">{formatShare(value, sum)}</span>
          </li>
        ))}
      </ul>
    </div>
  );
}

/** The groups that were too small to fetch are one slice, so that the pie is whole. */
function slicesOf({ marks: { groups, groupCount, sum } }: Drawing<"groups">): Slice[] {
  const slices = groups.map((group, index) => ({
    label: labelOf(group),
    value: group.value,
    color: COLORS[index] ?? REST_COLOR,
  }));
  if (groupCount === groups.length) return slices;
  const rest = groups.reduce((left, { value }) => left - value, sum);
  const label = countOf(groupCount - groups.length, "other");
  return [...slices, { label, value: Math.max(rest, 0), color: REST_COLOR }];
}

function discStyle(slices: Slice[], sum: number): CSSProperties {
  let turned = 0;
  const stops = slices.map(({ value, color }) => {
    turned += value / sum;
    return `${color} 0 ${turned.toFixed(5)}turn`;
  });
  return { background: `conic-gradient(${stops.join(", ")})` };
}
