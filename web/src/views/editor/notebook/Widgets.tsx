import { type ReactNode, useId } from "react";
import type { Widget } from "../../../engine/protocol";
import { readSettings, settingsPath } from "../../../project/settings";
import { chooseValue, useSession } from "../../../state/sessions";
import { getState, useStore } from "../../../state/store";

/** The widgets that the notebook has declared. A value counts from the next cell that runs. */
export function Widgets({ path }: { path: string }): ReactNode {
  const widgets = useSession(path, (session) => session.widgets);
  const chosen = useSession(path, (session) => session.chosen);
  const settingsFile = useStore(({ files }) => files.get(settingsPath(files)));
  if (widgets.length === 0) return null;
  const configured = new Map(settingsFile && readSettings(getState().files)?.parameters);
  return (
    <div className="widgets" role="group" aria-label="Widgets">
      {widgets.map((widget) => (
        <Control
          key={widget.name}
          widget={widget}
          value={chosen.get(widget.name) ?? configured.get(widget.name) ?? widget.default}
          onChange={(value) => chooseValue(path, widget.name, value)}
        />
      ))}
    </div>
  );
}

interface ControlProps {
  widget: Widget;
  value: string;
  onChange: (value: string) => void;
}

function Control(props: ControlProps): ReactNode {
  const { widget, value, onChange } = props;
  const listId = useId();
  if (widget.kind === "multiselect") return <Multiselect {...props} />;
  const options = (choices: string[]): ReactNode =>
    [...new Set(choices)].map((choice) => (
      <option key={choice} value={choice}>
        {choice}
      </option>
    ));
  return (
    <label className="field">
      <span className="clip">{widget.label || widget.name}</span>
      {widget.kind === "dropdown" ? (
        <select value={value} onChange={({ target }) => onChange(target.value)}>
          {options([...widget.choices, value])}
        </select>
      ) : (
        <input
          list={widget.kind === "combobox" ? listId : undefined}
          spellCheck={false}
          value={value}
          onChange={({ target }) => onChange(target.value)}
        />
      )}
      {widget.kind === "combobox" && <datalist id={listId}>{options(widget.choices)}</datalist>}
    </label>
  );
}

/** Its value is the ticked choices, joined by commas. */
function Multiselect({ widget, value, onChange }: ControlProps): ReactNode {
  const ticked = new Set(value.split(",").filter((choice) => choice !== ""));
  const choices = [...new Set([...widget.choices, ...ticked])];
  const toggle = (toggled: string): void =>
    onChange(choices.filter((choice) => ticked.has(choice) !== (choice === toggled)).join(","));
  return (
    <fieldset className="field">
      <legend>{widget.label || widget.name}</legend>
      <div className="choices">
        {choices.map((choice) => (
          <label key={choice}>
            <input type="checkbox" checked={ticked.has(choice)} onChange={() => toggle(choice)} />
            {choice}
          </label>
        ))}
      </div>
    </fieldset>
  );
}
