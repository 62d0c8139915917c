import {
  BookOpen,
  ChevronDown,
  FileArchive,
  FilePlus2,
  Folder,
  Library,
  RotateCcw,
  Trash2,
} from "lucide-react";
import { type ReactNode, useState } from "react";
import { tutorialOf, tutorials } from "../../lesson/tutorials";
import { blankProject } from "../../project/examples";
import { attempt } from "../../state/notices";
import {
  deleteOpenProject,
  listStoredProjects,
  openFiles,
  openZip,
  routeTo,
} from "../../state/browser/projects";
import { linkTo } from "../../state/route";
import { useStore } from "../../state/store";
import { chooseFiles } from "../../ui/chooseFiles";
import { Button } from "../../ui/controls";
import { Dialog } from "../../ui/Dialog";
import { Menu, MenuGroup, MenuItem } from "../../ui/Menu";
import { ResetDialog } from "./ResetDialog";

export function ProjectMenu(): ReactNode {
  const name = useStore((state) => state.project.name);
  const python = useStore((state) => tutorialOf(state.project.id)?.python);
  const own = useStore((state) => state.storedProjects).filter(({ id }) => !tutorialOf(id));
  const [dialog, setDialog] = useState<"reset" | "delete" | null>(null);
  const onClose = (): void => setDialog(null);

  const trigger = (
    <Button icon={Library} title="Tutorials and projects">
      <span className="clip">{name}</span>
      <ChevronDown />
    </Button>
  );
  return (
    <>
      <Menu trigger={trigger} onOpen={() => attempt(listStoredProjects)}>
        <MenuGroup title="Tutorials">
          {tutorials(python).map(({ projectId, title }) => (
            <MenuItem key={projectId} icon={BookOpen} onSelect={() => goTo(projectId)}>
              {title}
            </MenuItem>
          ))}
        </MenuGroup>
        <MenuGroup title="Your projects">
          {own.map((project) => (
            <MenuItem key={project.id} icon={Folder} onSelect={() => goTo(project.id)}>
              {project.name}
            </MenuItem>
          ))}
          <MenuItem icon={FilePlus2} onSelect={() => openFiles(blankProject(), "My pipeline")}>
            New project
          </MenuItem>
          <MenuItem icon={FileArchive} onSelect={chooseZip}>
            Open a zip…
          </MenuItem>
        </MenuGroup>
        <MenuGroup>
          <MenuItem icon={RotateCcw} onSelect={() => setDialog("reset")}>
            Reset this project…
          </MenuItem>
          <MenuItem icon={Trash2} onSelect={() => setDialog("delete")}>
            Delete this project…
          </MenuItem>
        </MenuGroup>
      </Menu>
      {dialog === "reset" && <ResetDialog onClose={onClose} />}
      {dialog === "delete" && (
        <Dialog
          title={`Delete “${name}”?`}
          action={{ label: "Delete", perform: () => attempt(deleteOpenProject) }}
          onClose={onClose}
        >
          <p>Its code, files and tables are removed from this browser. This cannot be undone.</p>
        </Dialog>
      )}
    </>
  );
}

function goTo(projectId: string): void {
  location.assign(linkTo(routeTo(projectId)));
}

async function chooseZip(): Promise<void> {
  const [zip] = await chooseFiles({ accept: ".zip" });
  if (zip) await openZip(zip);
}
