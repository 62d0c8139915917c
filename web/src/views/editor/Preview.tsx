import { type ReactNode, useCallback } from "react";
import type { Detected, Diagnostic, Remedy } from "../../engine/protocol";
import { ENCODINGS, sampleIn } from "../../project/encodings";
import { baseName } from "../../project/paths";
import { type Reader, previewQuery } from "../../sql/dataFiles";
import { encodingOf, option, withOptions, withoutOption } from "../../sql/optionList";
import { call, isError } from "../../state/engine";
import { keepReaderOptions } from "../../state/feeds";
import { useStore } from "../../state/store";
import { useLoaded } from "../../state/useLoaded";
import { QueryGrid } from "../../ui/QueryGrid";
import { Remedies } from "../../ui/Remedies";

interface Props extends Reader {
  path: string;
}

/** What the engine has to say about a file, apart from its rows. */
interface Inspection {
  detected: Detected[];
  diagnostics: Diagnostic[];
}

/** A data file's rows, below how it is read and the options that would read it better. */
export function Preview({ path, format, options }: Props): ReactNode {
  const { value } = useLoaded(
    useCallback((_, signal) => inspect(path, { format, options }, signal), [path, format, options]),
  );
  const { detected = [], diagnostics = [] } = value ?? {};
  const asksForEncoding = diagnostics.some((each) =>
    suggestionsOf(each).some((suggestion) => encodingOf(suggestion.option) !== undefined),
  );
  const isUnreadable = asksForEncoding && diagnostics.some(isError);
  return (
    <>
      <DetectedList detected={detected} />
      {diagnostics.map((diagnostic, index) => (
        <Suggestions key={index} path={path} options={options} diagnostic={diagnostic} />
      ))}
      {(asksForEncoding || encodingOf(options) !== undefined) && (
        <EncodingChoice path={path} options={options} />
      )}
      {!isUnreadable && (
        <QueryGrid name={baseName(path)} query={previewQuery(path, { format, options })} />
      )}
    </>
  );
}

/** Detection knows no options, so a file that has some is only tried. */
async function inspect(path: string, reader: Reader, signal: AbortSignal): Promise<Inspection> {
  if (reader.options === "") {
    const { answer, diagnostics } = await call({ type: "detect", path }, { signal });
    return { detected: answer ?? [], diagnostics };
  }
  const text = `${previewQuery(path, reader)} LIMIT 0`;
  const { diagnostics } = await call({ type: "sql", text }, { signal });
  return { detected: [], diagnostics };
}

function suggestionsOf({ remedies }: Diagnostic): Extract<Remedy, { type: "read_option" }>[] {
  return remedies.filter((remedy) => remedy.type === "read_option");
}

function DetectedList({ detected }: { detected: Detected[] }): ReactNode {
  if (detected.length === 0) return null;
  return (
    <ul className="detected" aria-label="Detected">
      {detected.map(({ label, value, option }) => (
        <li key={label}>
          {value}{" "}
          {option && (
            <code title="Databricks needs this option to read the file in the same way.">
              {option}
            </code>
          )}
        </li>
      ))}
    </ul>
  );
}

type ChoiceProps = Pick<Props, "path" | "options">;

/** The options that a diagnostic suggests. A warning's own words are below the rows. */
function Suggestions({
  path,
  options,
  diagnostic,
}: ChoiceProps & { diagnostic: Diagnostic }): ReactNode {
  const remedies = suggestionsOf(diagnostic);
  if (remedies.length === 0) return null;
  return (
    <div className="file-advice callout" data-tone="amber">
      {isError(diagnostic) && <p>{diagnostic.message}</p>}
      <Remedies
        of={{ remedies }}
        onReadOption={(chosen) => keepReaderOptions(path, withOptions(options, chosen))}
      />
    </div>
  );
}

/** Each encoding shows a word of the file as it reads it, since few people know theirs by name. */
function EncodingChoice({ path, options }: ChoiceProps): ReactNode {
  const bytes = useStore((state) => state.files.get(path));
  const chosen = encodingOf(options)?.toLowerCase() ?? "";
  const choose = (encoding: string): void => {
    const others = withoutOption(options, "encoding");
    keepReaderOptions(path, encoding ? withOptions(others, option("encoding", encoding)) : others);
  };
  return (
    <label className="toolbar encoding-choice">
      Encoding
      <select value={chosen} onChange={({ target }) => choose(target.value)}>
        <option value="">UTF-8</option>
        {chosen !== "" && !ENCODINGS.has(chosen) && <option>{chosen}</option>}
        {[...ENCODINGS].map(([encoding, region]) => {
          const sample = bytes && sampleIn(encoding, bytes);
          return (
            <option key={encoding} value={encoding}>
              {region} ({encoding}){sample && `: ${sample}`}
            </option>
          );
        })}
      </select>
    </label>
  );
}
