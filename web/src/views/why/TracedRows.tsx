import type { ReactNode } from "react";
import type { Sample } from "../../engine/protocol";
import { baseName, isBinaryData } from "../../project/paths";
import { formatNumber } from "../../project/units";
import { jumpToLine, openFile } from "../../state/focus";
import { hasFile } from "../../state/listing";
import { useStore } from "../../state/store";
import { Scroll, Value } from "../../ui/controls";

/** The first rows of a layer. Those of files start with their `FILE:LINE`. */
export function TracedRows({ label, sample }: { label: string; sample: Sample }): ReactNode {
  const { columns, rows, total_rows: total } = sample;
  const hasPlaces = rows.some(({ file }) => file !== null);
  return (
    <Scroll label={label}>
      <table className="table mono" aria-label={label}>
        <thead>
          <tr>
            {hasPlaces && <th scope="col">From</th>}
            {columns.map((column, index) => (
              <th key={index} scope="col">
                {column}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(({ file, line, values }, index) => (
            <tr key={index}>
              {hasPlaces && (
                <td>{file !== null && line !== null && <Place file={file} line={line} />}</td>
              )}
              {values.map((value, column) => (
                <td key={column} className="clip" title={value ?? undefined}>
                  <Value value={value} />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length < total && <p className="muted">and {formatNumber(total - rows.length)} more</p>}
    </Scroll>
  );
}

/** A file without lines opens as its rows. One outside the project cannot be opened. */
function Place({ file, line }: { file: string; line: number }): ReactNode {
  const isInProject = useStore((state) => hasFile(state, file));
  if (!isInProject) return `${file}:${line}`;
  const hasLines = !isBinaryData(file) && !file.endsWith(".gz");
  return (
    <button
      type="button"
      className="link"
      title={file}
      onClick={() => (hasLines ? jumpToLine(file, line) : openFile(file))}
    >
      {baseName(file)}:{line}
    </button>
  );
}
