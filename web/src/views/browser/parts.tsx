import { Download, Share2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { downloadProject } from "../../state/browser/copies";
import { useOffer } from "../../state/browser/offer";
import { attempt } from "../../state/notices";
import { Button, IconButton } from "../../ui/controls";
import { LessonTab } from "../lesson/LessonTab";
import type { Parts } from "../parts";
import { OfferedZip } from "./OfferedZip";
import { OtherTab } from "./OtherTab";
import { ProjectMenu } from "./ProjectMenu";
import { ShareDialog } from "./ShareDialog";
import { StorageWarning } from "./StorageWarning";

export const browserParts: Parts = {
  Title,
  Sharing,
  Lesson: LessonTab,
  Rescue,
  Unavailable,
  whereSaved: "Projects are kept in this browser only.",
  canRename: true,
};

function Title(): ReactNode {
  return (
    <>
      <ProjectMenu />
      <StorageWarning />
    </>
  );
}

function Unavailable(): ReactNode {
  const offer = useOffer((state) => state.offer);
  return offer ? <OfferedZip offer={offer} /> : <OtherTab />;
}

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
