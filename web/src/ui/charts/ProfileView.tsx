import { type ReactNode, useCallback } from "react";
import { countOf, formatNumber } from "../../project/units";
import { type Source, typeAt } from "../../sql/source";
import type { Bin } from "../../state/distribution";
import type { Query } from "../../state/engine";
import { type Frequency, type Profile, loadProfile } from "../../state/profile";
import { useSummary } from "../../state/useSummary";
import { useIsInSight } from "../useIsInSight";
import { WhenLoaded } from "../WhenLoaded";
import { describeBin, formatAmount, formatShare, labelOf } from "./words";
import "./ProfileView.css";

interface ColumnProps {
  source: Source;
  index: number;
}

/** A card for each column. Only those in sight ask the engine, so a wide table costs no more. */
export function ProfileView({ source }: { source: Source }): ReactNode {
  return (
    <ul className="scroll profile" aria-label="Profile" tabIndex={0}>
      {source.columns.map((_, index) => (
        <Card key={index} source={source} index={index} />
      ))}
    </ul>
  );
}

function Card({ source, index }: ColumnProps): ReactNode {
  const [watch, isInSight] = useIsInSight();
  const { name = "", type = "" } = source.columns[index] ?? {};
  return (
    <li ref={watch} aria-label={name}>
      <div className="row" title={`${name} ${type}`}>
        <strong className="clip">{name}</strong>
        <small className="clip spacer">{type}</small>
      </div>
      {isInSight && <Summary source={source} index={index} />}
    </li>
  );
}

function Summary({ source, index }: ColumnProps): ReactNode {
  const loaded = useSummary(
    source,
    useCallback((ask: Query) => loadProfile(ask, source, index), [source, index]),
  );
  return (
    <WhenLoaded loaded={loaded}>
      {({ distribution, ...profile }) => (
        <>
          {"bins" in distribution ? (
            <Histogram bins={distribution.bins} type={typeAt(source, index)} />
          ) : (
            <TopValues top={distribution.top} total={profile.rows} />
          )}
          <Facts {...profile} />
        </>
      )}
    </WhenLoaded>
  );
}

function Facts(profile: Omit<Profile, "distribution">): ReactNode {
  const { rows, nulls, notFinite, mean } = profile;
  const facts = {
    NULLs: nulls === 0 ? "0" : `${formatNumber(nulls)} (${formatShare(nulls, rows)})`,
    "NaN or ∞": notFinite === 0 ? null : formatNumber(notFinite),
    Distinct: formatNumber(profile.distinct),
    Min: profile.min,
    Max: profile.max,
    Mean: mean === null ? null : formatAmount(mean),
  };
  return (
    <dl>
      {Object.entries(facts).map(
        ([name, value]) =>
          value !== null && (
            <div key={name} className="row">
              <dt className="muted">{name}</dt>
              <dd className="clip spacer" title={value}>
                {labelOf({ label: value })}
              </dd>
            </div>
          ),
      )}
    </dl>
  );
}

function Histogram({ bins, type }: { bins: Bin[]; type: string }): ReactNode {
  const most = Math.max(...bins.map(({ rows }) => rows));
  const descriptions = bins.map((bin) => describeBin(bin, type));
  return (
    <div className="bins" role="img" aria-label={descriptions.join("; ")}>
      {bins.map(({ rows }, index) => (
        <div key={index} title={descriptions[index]}>
          {rows > 0 && <div style={{ height: `${(100 * rows) / most}%` }} />}
        </div>
      ))}
    </div>
  );
}

function TopValues({ top, total }: { top: Frequency[]; total: number }): ReactNode {
  return (
    <ol className="top-values" aria-label="Most frequent values">
      {top.map(({ value, rows }, index) => (
        <li
          key={index}
          className="row"
          title={`${value}: ${countOf(rows, "row")}`}
          style={{ backgroundSize: `${(100 * rows) / total}%` }}
        >
          <span className="clip spacer">{labelOf({ label: value })}</span>
          <span>{formatNumber(rows)}</span>
        </li>
      ))}
    </ol>
  );
}
