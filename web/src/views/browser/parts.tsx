import { Download, Share2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { openRoute } from "../../state/browser/projects";
import { downloadProject } from "../../state/downloads";
import { attempt } from "../../state/notices";
import { useStore } from "../../state/store";
import { Button, Empty, IconButton } from "../../ui/controls";
import { LessonTab } from "../lesson/LessonTab";
import type { Parts } from "../parts";
import { ProjectMenu } from "./ProjectMenu";
import { ShareDialog } from "./ShareDialog";

export const browserParts: Parts = {
  Title: ProjectMenu,
  Sharing,
  Lesson: LessonTab,
  Rescue,
  Unavailable,
  whereSaved: "Projects are kept in this browser only.",
  canRename: true,
};

function Sharing(): ReactNode {
  const [sharing, setSharing] = useState(false);
  return (
    <>
      <Button icon={Share2} onClick={() => setSharing(true)}>
        Share
      </Button>
      <IconButton
        icon={Download}
        label="Download project"
        onClick={() => attempt(downloadProject)}
      />
      {sharing && <ShareDialog onClose={() => setSharing(false)} />}
    </>
  );
}

function Rescue(): ReactNode {
  return (
    <Button icon={Download} onClick={() => attempt(downloadProject)}>
      Download a copy
    </Button>
  );
}

function Unavailable(): ReactNode {
  const unsaved = useStore((state) => state.saving.state !== "saved");
  return (
    <Empty>
      <h1>This project is open in another tab</h1>
      <p>Only one tab works on a project at a time, so that neither overwrites the other.</p>
      <Button primary onClick={() => attempt(openRoute)}>
        Use it here
      </Button>
      {unsaved && (
        <Button onClick={() => attempt(downloadProject)}>Download this tab’s unsaved copy</Button>
      )}
    </Empty>
  );
}
