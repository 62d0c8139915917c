import {
  ChevronDown,
  CircleAlert,
  CircleCheck,
  CircleSlash,
  CircleX,
  ListRestart,
  LoaderCircle,
  Play,
  RotateCcw,
  Square,
} from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { dropWaiting } from "../../state/cellQueue";
import { host } from "../../state/host";
import { runUpdate } from "../../state/running";
import { type Activity, useStore } from "../../state/store";
import { Button, type Tone } from "../../ui/controls";
import { Menu, MenuItem } from "../../ui/Menu";

const LOOKS: Record<Activity["state"], { tone: Tone; icon: ReactNode }> = {
  ready: { tone: "muted", icon: null },
  working: { tone: "accent", icon: <LoaderCircle className="spin" /> },
  completed: { tone: "green", icon: <CircleCheck /> },
  incomplete: { tone: "amber", icon: <CircleAlert /> },
  failed: { tone: "red", icon: <CircleX /> },
  stopped: { tone: "amber", icon: <CircleSlash /> },
};

export function RunControls(): ReactNode {
  const working = useStore((state) => state.activity.state === "working");
  const engineBusy = useStore((state) => state.engineBusy);
  const lastUpdate = useStore((state) => state.history.at(-1));
  const unfinished = lastUpdate?.datasets.filter(({ status }) => status !== "completed") ?? [];

  useEffect(() => {
    const onKeyDown = (event: KeyboardEvent): void => {
      const isShortcut = event.key === "Enter" && (event.ctrlKey || event.metaKey);
      if (isShortcut && !event.defaultPrevented) void runUpdate();
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);

  return (
    <div className="row">
      <Status />
      <Button icon={Square} disabled={!working && !engineBusy} onClick={stop}>
        Stop
      </Button>
      <div className="run">
        {/* Not `disabled`, which would take the keyboard's focus away. */}
        <Button
          primary
          icon={Play}
          aria-disabled={working}
          title="Ctrl+Enter"
          onClick={() => void runUpdate()}
        >
          Run
        </Button>
        <Menu
          trigger={
            <Button primary icon={ChevronDown} aria-label="Other updates" disabled={working} />
          }
        >
          <MenuItem icon={RotateCcw} onSelect={() => runUpdate({ full_refresh_all: true })}>
            Full refresh of everything
          </MenuItem>
          <MenuItem
            icon={ListRestart}
            disabled={unfinished.length === 0}
            onSelect={() => runUpdate({ refresh: unfinished.map(({ name }) => name) })}
          >
            Refresh what failed
          </MenuItem>
        </Menu>
      </div>
    </div>
  );
}

function Status(): ReactNode {
  const loading = useStore((state) => state.engineLoading);
  const { state, text } = useStore((store) => store.activity);
  const startingPython = useStore((store) => store.startingPython);
  const waiting =
    loading !== null ? "Loading the engine…" : startingPython ? "Starting Python…" : null;
  const { tone, icon } = LOOKS[waiting ? "ready" : state];
  return (
    <>
      <div className="row toned" role="status" data-tone={tone}>
        {icon}
        {waiting ?? text}
      </div>
      {loading !== null && <progress aria-label="Engine download" value={loading} />}
    </>
  );
}

/** Between two short cells the engine has nothing to interrupt, so those that wait are dropped too. */
function stop(): void {
  dropWaiting();
  host.engine.interrupt();
}
