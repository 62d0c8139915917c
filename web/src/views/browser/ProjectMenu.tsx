import * as Dropdown from "@radix-ui/react-dropdown-menu";
import {
  BookOpen,
  Check,
  ChevronDown,
  FileArchive,
  FilePlus2,
  Folder,
  Library,
  type LucideIcon,
  Pencil,
  RotateCcw,
  Trash2,
} from "lucide-react";
import { type ReactNode, useState } from "react";
import { tutorialOf, tutorials } from "../../lesson/tutorials";
import { attempt } from "../../state/notices";
import { lessonId, useCourse } from "../../state/browser/course";
import { routeTo } from "../../state/browser/finding";
import {
  deleteOpenProject,
  listStoredProjects,
  openNewProject,
  openZip,
} from "../../state/browser/projects";
import { linkTo } from "../../state/route";
import { useStore } from "../../state/store";
import { chooseFiles } from "../../ui/chooseFiles";
import { Button } from "../../ui/controls";
import { Dialog } from "../../ui/Dialog";
import { Menu, MenuGroup, MenuItem } from "../../ui/Menu";
import { RenameDialog } from "./RenameDialog";
import { ResetDialog } from "./ResetDialog";
import "./ProjectMenu.css";

const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function ProjectMenu(): ReactNode {
  const name = useStore((state) => state.project.name);
  const python = useStore((state) => tutorialOf(state.project.id)?.python);
  const course = useCourse();
  const lessonIds = course.lessons.map((lesson) => lessonId(lesson.name));
  const stored = useStore((state) => state.storedProjects);
  const own = stored.filter(({ id }) => !tutorialOf(id) && !lessonIds.includes(id));
  const [dialog, setDialog] = useState<"rename" | "reset" | "delete" | null>(null);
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
        {course.lessons.length > 0 && (
          <MenuGroup title={course.title || "Lessons"}>
            {course.lessons.map(({ name, title }) => (
              <ProjectItem key={name} icon={BookOpen} id={lessonId(name)} name={title} />
            ))}
          </MenuGroup>
        )}
        <MenuGroup title="Tutorials">
          {tutorials(python).map(({ projectId, title }) => (
            <ProjectItem key={projectId} icon={BookOpen} id={projectId} name={title} />
          ))}
        </MenuGroup>
        <MenuGroup title="Your projects">
          {own.map((project) => (
            <ProjectItem key={project.id} icon={Folder} {...project} />
          ))}
          <MenuItem icon={FilePlus2} onSelect={openNewProject}>
            New project
          </MenuItem>
          <MenuItem icon={FileArchive} onSelect={chooseZip}>
            Open a zip…
          </MenuItem>
        </MenuGroup>
        <MenuGroup>
          <MenuItem icon={Pencil} onSelect={() => setDialog("rename")}>
            Rename this project…
          </MenuItem>
          <MenuItem icon={RotateCcw} onSelect={() => setDialog("reset")}>
            Reset this project…
          </MenuItem>
          <MenuItem icon={Trash2} onSelect={() => setDialog("delete")}>
            Delete this project…
          </MenuItem>
        </MenuGroup>
      </Menu>
      {dialog === "rename" && <RenameDialog onClose={onClose} />}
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

interface ItemProps {
  icon: LucideIcon;
  id: string;
  name: string;
  usedAt?: number;
}

function ProjectItem({ icon: Icon, id, name, usedAt }: ItemProps): ReactNode {
  const isOpen = useStore((state) => state.project.id === id);
  return (
    <Dropdown.Item
      className="project-item row"
      aria-current={isOpen}
      onSelect={() => location.assign(linkTo(routeTo(id)))}
    >
      {isOpen ? <Check /> : <Icon className="muted" />}
      <span className="clip spacer">{name}</span>
      {usedAt !== undefined && <small title="Last used">{WHEN.format(usedAt)}</small>}
    </Dropdown.Item>
  );
}

async function chooseZip(): Promise<void> {
  const [zip] = await chooseFiles({ accept: ".zip" });
  if (zip) await openZip(zip);
}
