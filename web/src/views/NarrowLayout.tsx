import {
  CircleCheck,
  CircleDashed,
  Code2,
  Database,
  FolderTree,
  GraduationCap,
  type LucideIcon,
  Table2,
  Workflow,
} from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { LESSON_FILE } from "../project/files";
import { selectedNode, shortName } from "../state/datasets";
import { isError } from "../state/engine";
import { bringForward, showSidebar, sidebarTabOf } from "../state/focus";
import { useProblems } from "../state/problems";
import { type PaneName, type State, setState, useStore } from "../state/store";
import { Badge, Button } from "../ui/controls";
import { Details } from "./details/Details";
import { EditorPane } from "./editor/EditorPane";
import { Lineage } from "./lineage/Lineage";
import { useParts } from "./parts";
import { Sidebar } from "./Sidebar";
import "./NarrowLayout.css";

type Screen = State["sidebarTab"] | PaneName;

const SCREENS: { screen: Screen; title: string; icon: LucideIcon }[] = [
  { screen: "lesson", title: "Lesson", icon: GraduationCap },
  { screen: "files", title: "Files", icon: FolderTree },
  { screen: "catalog", title: "Catalog", icon: Database },
  { screen: "editor", title: "Code", icon: Code2 },
  { screen: "lineage", title: "Lineage", icon: Workflow },
  { screen: "details", title: "Details", icon: Table2 },
];

/** One pane at a time. The others stay mounted, and so keep their cursors and undo history. */
export function NarrowLayout(): ReactNode {
  const { Lesson } = useParts();
  const hasLesson = useStore((state) => Lesson !== undefined && state.files.has(LESSON_FILE));
  const front = useStore((state) => state.frontPane);
  const sidebarTab = useStore((state) => sidebarTabOf(state, hasLesson));
  const current = front === "sidebar" ? sidebarTab : front;
  // No pane is enlarged here, and `lakeloom ui` has no lesson to keep in front.
  useEffect(() => setState({ maximized: null, sidebarTab }), [sidebarTab]);

  // A control that leads to another pane is hidden with its own, and would take the focus along.
  const stage = useRef<HTMLDivElement>(null);
  const staged = useRef(current);
  useEffect(() => {
    const focused = document.activeElement;
    const isLost = focused === document.body || focused?.closest("[hidden]");
    if (staged.current !== current && isLost && document.hasFocus())
      stage.current?.focus({ preventScroll: true });
    staged.current = current;
  }, [current]);

  return (
    <div className="fill narrow">
      <div ref={stage} className="fill" tabIndex={-1}>
        <div className="fill" hidden={front !== "sidebar"}>
          <Sidebar />
        </div>
        <div className="fill" hidden={front !== "editor"}>
          <EditorPane />
        </div>
        <div className="fill" hidden={front !== "lineage"}>
          <Lineage />
          <WayToSelection />
        </div>
        <div className="fill" hidden={front !== "details"}>
          <Details />
        </div>
      </div>
      {hasLesson && current === "details" && <WayToLesson />}
      <Switcher current={current} hasLesson={hasLesson} />
    </div>
  );
}

function Switcher({ current, hasLesson }: { current: Screen; hasLesson: boolean }): ReactNode {
  const errors = useProblems().filter(isError).length;
  return (
    <nav className="switcher" aria-label="Panes">
      {SCREENS.filter(({ screen }) => screen !== "lesson" || hasLesson).map(
        ({ screen, title, icon: Icon }) => (
          <button
            key={screen}
            type="button"
            aria-current={screen === current}
            onClick={() => switchTo(screen)}
          >
            <Icon />
            {title}
            {screen === "details" && errors > 0 && <Badge tone="red">{errors}</Badge>}
          </button>
        ),
      )}
    </nav>
  );
}

function switchTo(screen: Screen): void {
  if (screen === "lesson" || screen === "files" || screen === "catalog") showSidebar(screen);
  else bringForward(screen);
}

/** A step ends on its result, where the learner could not otherwise see that it is passed. */
function WayToLesson(): ReactNode {
  const { step, stepsPassed } = useStore((state) => state.project.progress);
  const isPassed = stepsPassed.includes(step);
  return (
    <div className="signpost row" data-tone={isPassed ? "green" : "muted"}>
      <span className="row spacer toned">
        {isPassed ? <CircleCheck /> : <CircleDashed />}
        Step {step + 1} {isPassed && "is passed"}
      </span>
      <Button primary={isPassed} onClick={() => showSidebar("lesson")}>
        Back to the lesson
      </Button>
    </div>
  );
}

function WayToSelection(): ReactNode {
  const node = useStore(selectedNode);
  if (!node) return null;
  return (
    <div className="signpost row" data-tone="muted">
      <span className="spacer clip">{shortName(node)}</span>
      <Button onClick={() => bringForward("details")}>Show its details</Button>
    </div>
  );
}
