import type { ReactNode } from "react";
import { Group, Panel, Separator } from "react-resizable-panels";
import { Details } from "./details/Details";
import { EditorPane } from "./editor/EditorPane";
import { Lineage } from "./lineage/Lineage";
import { Sidebar } from "./Sidebar";

/** All panes at once, with dividers to drag. */
export function WideLayout({ hasSidebar }: { hasSidebar: boolean }): ReactNode {
  return (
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
  );
}

function Workbench(): ReactNode {
  return (
    <Group orientation="vertical">
      <Panel defaultSize="53%" minSize={120}>
        <Group>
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
