import * as Tabs from "@radix-ui/react-tabs";
import { FolderTree, GraduationCap } from "lucide-react";
import type { ReactNode } from "react";
import { LESSON_FILE } from "../project/files";
import { type State, setState, useStore } from "../state/store";
import { FilesTab } from "./files/FilesTab";
import { useParts } from "./parts";

const SAVING = { saved: "Saved", saving: "Saving…", failed: "Not saved" };

export function Sidebar(): ReactNode {
  const { Lesson, whereSaved } = useParts();
  const lesson = useStore((state) => Lesson && state.files.get(LESSON_FILE));
  const tab = useStore((state) => (lesson ? state.sidebarTab : "files"));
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
      </section>
    </Tabs.Root>
  );
}
