import { Plus, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { type Settings, readSettings, settingsPath, writeSettings } from "../../project/settings";
import { formatTime } from "../../project/units";
import { writeFile } from "../../state/editing";
import { checkedName, renameProject } from "../../state/naming";
import { getState, updateProject } from "../../state/store";
import { Button, Callout, Field, IconButton } from "../../ui/controls";
import { Dialog } from "../../ui/Dialog";
import { useParts } from "../parts";

export function SettingsDialog({ onClose }: { onClose: () => void }): ReactNode {
  const [{ files, project }] = useState(getState);
  const { canRename } = useParts();
  const [name, setName] = useState(project.name);
  const [clock, setClock] = useState(project.clock);
  const [initial] = useState(() => readSettings(files));
  const [settings, setSettings] = useState(initial);

  const perform = (): void => {
    const newName = checkedName(name);
    const keys = settings?.parameters.map(([key]) => key) ?? [];
    const repeated = keys.find((key, index) => keys.indexOf(key) !== index);
    if (repeated) throw new Error(`There are two parameters named ${repeated}.`);
    if (settings && settings !== initial) {
      const path = settingsPath(files);
      if (getState().files.get(path) !== files.get(path))
        throw new Error(`${path} has changed meanwhile. Cancel, and open Settings again.`);
      writeFile(path, writeSettings(files, settings));
    }
    updateProject({ clock });
    renameProject(newName);
  };

  return (
    <Dialog title="Settings" action={{ label: "Save", perform }} onClose={onClose}>
      {canRename && (
        <Field
          label="Project name"
          required
          value={name}
          onChange={(event) => setName(event.target.value)}
        />
      )}
      {settings ? (
        <PipelineFields
          settings={settings}
          onChange={(changes) => setSettings({ ...settings, ...changes })}
        />
      ) : (
        <Callout tone="red">
          {settingsPath(files)} has an error. Open it from Files to correct it.
        </Callout>
      )}
      <label className="row">
        <input
          type="checkbox"
          checked={clock !== null}
          onChange={(event) =>
            setClock(event.target.checked ? formatTime(new Date().toISOString()) : null)
          }
        />
        Fix the clock, so that everyone gets the same answers
      </label>
      {clock !== null && (
        <Field
          label="Time (UTC)"
          type="datetime-local"
          step={1}
          required
          defaultValue={clock.replace(" ", "T")}
          onChange={({ target }) => target.value && setClock(formatTime(`${target.value}:00`))}
        />
      )}
    </Dialog>
  );
}

function PipelineFields({
  settings,
  onChange,
}: {
  settings: Settings;
  onChange: (changes: Partial<Settings>) => void;
}): ReactNode {
  const { parameters } = settings;
  const setParameter = (index: number, key: string, value: string): void =>
    onChange({ parameters: parameters.with(index, [key, value]) });
  return (
    <>
      <div className="row">
        <Field
          label="Default catalog"
          required
          value={settings.catalog}
          onChange={(event) => onChange({ catalog: event.target.value })}
        />
        <Field
          label="Default schema"
          required
          value={settings.schema}
          onChange={(event) => onChange({ schema: event.target.value })}
        />
      </div>
      <fieldset className="field">
        <legend>Parameters</legend>
        <small>
          SQL reads a parameter as <code>{"${name}"}</code>, and Python as{" "}
          <code>spark.conf.get("name")</code>.
        </small>
        {parameters.map(([key, value], index) => (
          <div key={index} className="row">
            <input
              aria-label="Parameter name"
              placeholder="name"
              required
              value={key}
              onChange={(event) => setParameter(index, event.target.value, value)}
            />
            <input
              aria-label="Parameter value"
              placeholder="value"
              value={value}
              onChange={(event) => setParameter(index, key, event.target.value)}
            />
            <IconButton
              icon={X}
              label={`Remove ${key || "parameter"}`}
              onClick={() => onChange({ parameters: parameters.toSpliced(index, 1) })}
            />
          </div>
        ))}
        <div>
          <Button icon={Plus} onClick={() => onChange({ parameters: [...parameters, ["", ""]] })}>
            Add a parameter
          </Button>
        </div>
      </fieldset>
    </>
  );
}
