import { ChevronLeft, ChevronRight } from "lucide-react";
import { type ReactNode, useCallback, useMemo, useState } from "react";
import type { GraphNode } from "../../engine/protocol";
import { countOf } from "../../project/units";
import { type TableVersion, rowsOfChangedKeys } from "../../sql/differences";
import { atVersion } from "../../sql/quote";
import { updateThatWrote } from "../../state/datasets";
import type { Query } from "../../state/engine";
import { useStore } from "../../state/store";
import { useLoaded } from "../../state/useLoaded";
import { describeVersion, loadVersions } from "../../state/versions";
import { Empty, IconButton } from "../../ui/controls";
import { Grid } from "../../ui/Grid";
import { WhenLoaded } from "../../ui/WhenLoaded";
import { RowQuestions } from "../why/RowQuestions";
import { type Bar, type History, barCondition, barsTouched, heldAt, loadHistory } from "./history";
import { Lanes } from "./Lanes";
import { evenScale, hasDistance, proportionalScale } from "./scale";
import "./Timeline.css";

interface Snapshot {
  history: History;
  /** The newest table's points. The axis spans them, so it stands still while the user steps. */
  finalPoints: string[];
  touched: Set<Bar>;
  version: number;
  /** Among the table's versions, counting from 0. */
  step: number;
  steps: number;
}

/** Which keys get a lane. */
interface KeyFilter {
  search: string;
  /** Leaves out the keys that the shown update did not change. */
  onlyChanged: boolean;
}

interface Props {
  node: GraphNode;
  table: string;
  keys: string[];
}

export function Timeline({ node, table, keys }: Props): ReactNode {
  const [search, setSearch] = useState("");
  const [onlyChanged, setOnlyChanged] = useState(false);
  const [even, setEven] = useState(false);
  const [pick, setPick] = useState({ step: 0, steps: 0 });
  // The graph is a new object after every keystroke, and the keys seldom change with it.
  const keyList = JSON.stringify(keys);
  const loaded = useLoaded(
    useCallback(
      (ask: Query) =>
        loadSnapshot(
          ask,
          table,
          JSON.parse(keyList) as string[],
          { search: search.trim(), onlyChanged },
          pick,
        ),
      [table, keyList, search, onlyChanged, pick],
    ),
  );
  const { step = 0, steps = 0, version = 0, history } = loaded.value ?? {};
  const update = useStore((state) => updateThatWrote(state.history, node.name, version));
  const stepBy = (change: number): void => {
    if (step + change >= 0 && step + change < steps) setPick({ step: step + change, steps });
  };

  return (
    <>
      <div className="toolbar timeline-tools">
        <input
          type="search"
          aria-label="Search by key"
          placeholder={`Search ${keys.join(", ")}`}
          value={search}
          onChange={(event) => setSearch(event.target.value)}
        />
        <div className="row stepper">
          <IconButton
            icon={ChevronLeft}
            label="Earlier update"
            aria-disabled={step === 0}
            onClick={() => stepBy(-1)}
          />
          <span aria-live="polite">
            {update ? `After update ${update}` : `At version ${version}`}
          </span>
          <IconButton
            icon={ChevronRight}
            label="Later update"
            aria-disabled={step >= steps - 1}
            onClick={() => stepBy(1)}
          />
        </div>
        <label className="row" title="The keys that this update changed, from the whole table">
          <input
            type="checkbox"
            checked={onlyChanged}
            onChange={(event) => setOnlyChanged(event.target.checked)}
          />
          Changed keys only
        </label>
        {history && hasDistance(history.sequenceType) && (
          <label className="row">
            <input
              type="checkbox"
              checked={even}
              onChange={(event) => setEven(event.target.checked)}
            />
            Even spacing
          </label>
        )}
        <span className="spacer" />
        <small className="row legend">
          <mark>changed value</mark>
          <span className="touched">written by this update</span>
        </small>
      </div>
      <WhenLoaded loaded={loaded}>
        {(snapshot) => <Chart {...snapshot} node={node} keys={keys} even={even} />}
      </WhenLoaded>
    </>
  );
}

/** The picked step, or the newest once the table has gained a version since the pick. */
async function loadSnapshot(
  ask: Query,
  table: string,
  keys: string[],
  { search, onlyChanged }: KeyFilter,
  pick: { step: number; steps: number },
): Promise<Snapshot> {
  const versions = await loadVersions(ask, table);
  const steps = versions.length;
  const step = pick.steps === steps ? pick.step : steps - 1;
  const versionAt = (index: number): number => versions[index]?.version ?? 0;
  const at = (index: number): Promise<History> =>
    loadHistory(ask, atVersion(table, versionAt(index)), keys, search);

  if (onlyChanged && step > 0) {
    const older = await describeVersion(ask, table, versionAt(step - 1));
    const newer = await describeVersion(ask, table, versionAt(step));
    const changed = (of: TableVersion): Promise<History> =>
      loadHistory(ask, `(${rowsOfChangedKeys(of, { older, newer }, keys)})`, keys, search);
    const history = await changed(newer);
    // Each update has keys of its own, so there is no common axis to keep still.
    const touched = barsTouched(await changed(older), history);
    return { history, finalPoints: [], touched, version: versionAt(step), step, steps };
  }

  const history = await at(step);
  const final = step === steps - 1 ? history : await at(steps - 1);
  return {
    history,
    finalPoints: final.sequenceType === history.sequenceType ? final.points : [],
    touched: step > 0 ? barsTouched(await at(step - 1), history) : new Set(),
    version: versionAt(step),
    step,
    steps,
  };
}

function Chart({
  history,
  finalPoints,
  touched,
  step,
  steps,
  node,
  keys,
  even,
}: Snapshot & { node: GraphNode; keys: string[]; even: boolean }): ReactNode {
  const { lanes, points, columns, sequenceType, truncated } = history;
  const [picked, setPicked] = useState<string | null>(null);
  const [clicked, setClicked] = useState<Bar | null>(null);
  // Questions are about the table as it is now, so an earlier update's bars cannot be selected.
  const canBeSelected =
    step === steps - 1 && lanes.some(({ bars }) => clicked && bars.includes(clicked));
  const selected = canBeSelected ? clicked : null;
  const select = (bar: Bar): void => {
    setPicked(bar.start);
    setClicked(bar);
  };
  const asOf = picked !== null && points.includes(picked) ? picked : (points.at(-1) ?? "");
  const scale = useMemo(
    () =>
      (!even &&
        hasDistance(sequenceType) &&
        proportionalScale([...points, ...finalPoints], sequenceType)) ||
      evenScale(points),
    [even, sequenceType, points, finalPoints],
  );
  const rows = useMemo(() => {
    const held = heldAt(history, asOf);
    return history.lanes.flatMap(({ bars }) => bars.filter(held).map(({ row }) => row));
  }, [history, asOf]);

  if (lanes.length === 0) return <Empty>No keys to show.</Empty>;
  return (
    <div className="timeline">
      <div className="fill">
        <Lanes
          history={history}
          keyName={keys.join(" · ")}
          scale={scale}
          touched={touched}
          asOf={asOf}
          onAsOf={setPicked}
          selected={selected}
          onSelect={select}
        />
        {selected && <RowQuestions node={node} condition={barCondition(history, selected)} />}
        {truncated && (
          <div className="toolbar grid-footer">
            These are the first {countOf(lanes.length, "key")}. Search to find the others.
          </div>
        )}
      </div>
      <div className="fill">
        <h3 className="clip">
          As of <code>{asOf}</code> <small>{countOf(rows.length, "row")}</small>
        </h3>
        <Grid label="Rows at that point" columns={columns} rows={rows} />
      </div>
    </div>
  );
}
