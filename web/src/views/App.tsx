import { type ReactNode, useState } from "react";
import { Group, Panel, Separator } from "react-resizable-panels";
import { useStore } from "../state/store";
import { Empty } from "../ui/controls";
import { Details } from "./details/Details";
import { EditorPane } from "./editor/EditorPane";
import { DropTarget } from "./files/DropTarget";
import { Header } from "./header/Header";
import { Lineage } from "./lineage/Lineage";
import { Banners, Notices } from "./Notices";
import { type Parts, PartsContext } from "./parts";
import { Sidebar } from "./Sidebar";
import "./App.css";

/** Window widths, in pixels, from which there is room. */
const ROOM_FOR = { twoColumns: 560, sidebar: 900 };

export function App({ parts }: { parts: Parts }): ReactNode {
  const phase = useStore((state) => state.phase);
  const session = useStore((state) => state.session);
  return (
    <PartsContext value={parts}>
      <DropTarget>
        {phase === "open" && <Playground key={session} />}
        {phase === "opening" && <Empty>Opening…</Empty>}
        {phase === "unavailable" && <parts.Unavailable />}
        <Notices />
      </DropTarget>
    </PartsContext>
  );
}

function Playground(): ReactNode {
  const embedded = useStore((state) => state.embedded);
  const [hasSidebar, setHasSidebar] = useState(!embedded && innerWidth >= ROOM_FOR.sidebar);
  return (
    <>
      <Header sidebar={{ isShown: hasSidebar, onToggle: () => setHasSidebar(!hasSidebar) }} />
      <Banners />
      <main className="fill">
        <Group className="workbench">
          {hasSidebar && (
            <>
              <Panel
                id="sidebar"
                defaultSize={296}
                minSize={220}
                groupResizeBehavior="preserve-pixel-size"
              >
                <Sidebar />
              </Panel>
              <Separator aria-label="Sidebar width" />
            </>
          )}
          <Panel id="work" minSize="25%">
            <Workbench />
          </Panel>
        </Group>
      </main>
    </>
  );
}

function Workbench(): ReactNode {
  return (
    <Group orientation="vertical">
      <Panel defaultSize="53%" minSize={120}>
        <Group orientation={innerWidth >= ROOM_FOR.twoColumns ? "horizontal" : "vertical"}>
          <Panel defaultSize="50%" minSize={100}>
            <EditorPane />
          </Panel>
          <Separator aria-label="Editor size" />
          <Panel minSize={100}>
            <Lineage />
          </Panel>
        </Group>
      </Panel>
      <Separator aria-label="Details height" />
      <Panel minSize={120}>
        <Details />
      </Panel>
    </Group>
  );
}
