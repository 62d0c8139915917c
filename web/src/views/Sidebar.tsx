import * as Tabs from "@radix-ui/react-tabs";
import { Database, FolderTree, GraduationCap } from "lucide-react";
import type { ReactNode } from "react";
import { LESSON_FILE } from "../project/files";
import { sidebarTabOf } from "../state/focus";
import { type State, setState, useStore } from "../state/store";
import { lazily } from "../ui/lazily";
import { FilesTab } from "./files/FilesTab";
import { useParts } from "./parts";
import "./Sidebar.css";

const CatalogTab = lazily(async () => (await import("./catalog/CatalogTab")).CatalogTab);

const SAVING = { saved: "Saved", saving: "Saving…", failed: "Not saved" };

export function Sidebar(): ReactNode {
  const { Lesson, whereSaved } = useParts();
  const lesson = useStore((state) => Lesson && state.files.get(LESSON_FILE));
  const tab = useStore((state) => sidebarTabOf(state, Boolean(lesson)));
  const saving = useStore((state) => (state.embedded ? "failed" : state.saving.state));
  const covered = useStore((state) => state.maximized !== null);
  return (
    <Tabs.Root
      asChild
      value={tab}
      onValueChange={(value) => setState({ sidebarTab: value as State["sidebarTab"] })}
    >
      <section className="pane" aria-label="Project" inert={covered}>
        <div className="toolbar sidebar-tabs">
          <Tabs.List className="tabs" aria-label="Sidebar">
            {lesson && (
              <Tabs.Trigger className="tab" value="lesson">
                <GraduationCap /> Lesson
              </Tabs.Trigger>
            )}
            <Tabs.Trigger className="tab" value="files">
              <FolderTree /> Files
            </Tabs.Trigger>
            <Tabs.Trigger className="tab" value="catalog">
              <Database /> Catalog
            </Tabs.Trigger>
          </Tabs.List>
          <span className="spacer" />
          <small className="saving" title={whereSaved}>
            {SAVING[saving]}
          </small>
        </div>
        {Lesson && lesson && (
          <Tabs.Content className="fill" value="lesson" tabIndex={-1}>
            <Lesson source={lesson} />
          </Tabs.Content>
        )}
        <Tabs.Content className="fill" value="files" tabIndex={-1}>
          <FilesTab />
        </Tabs.Content>
        <Tabs.Content className="fill" value="catalog" tabIndex={-1}>
          <CatalogTab />
        </Tabs.Content>
      </section>
    </Tabs.Root>
  );
}
