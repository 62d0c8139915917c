import { Clock, ExternalLink, PanelLeft, Settings, SunMoon } from "lucide-react";
import { type ReactNode, useState } from "react";
import { currentRoute, linkTo } from "../../state/route";
import { useStore } from "../../state/store";
import { Badge, IconButton } from "../../ui/controls";
import logo from "../../ui/logo.svg";
import { toggleTheme } from "../../ui/theme";
import { useParts } from "../parts";
import { RunControls } from "./RunControls";
import { SettingsDialog } from "./SettingsDialog";
import "./Header.css";

interface Props {
  /** Missing on a narrow screen, which has no sidebar. */
  sidebar?: { isShown: boolean; onToggle: () => void };
}

export function Header({ sidebar }: Props): ReactNode {
  const { Title } = useParts();
  const embedded = useStore((state) => state.embedded);
  const clock = useStore((state) => state.project.clock);
  return (
    <header className="header row">
      <img src={logo} alt="" width={26} height={26} />
      <h1>Lakeloom</h1>
      {sidebar && (
        <IconButton
          icon={PanelLeft}
          label={sidebar.isShown ? "Hide the sidebar" : "Show the sidebar"}
          onClick={sidebar.onToggle}
        />
      )}
      {!embedded && <Title />}
      {clock && (
        <Badge tone="amber">
          <Clock role="img" aria-label="The clock is fixed at" /> {clock}
        </Badge>
      )}
      <span className="spacer" />
      <RunControls />
      {embedded ? (
        <a
          className="icon-button"
          href={linkTo({ ...currentRoute(), embed: false })}
          target="_blank"
          rel="noreferrer"
          aria-label="Open in the playground"
          title="Open in the playground"
        >
          <ExternalLink />
        </a>
      ) : (
        <ProjectButtons />
      )}
    </header>
  );
}

function ProjectButtons(): ReactNode {
  const { Sharing } = useParts();
  const [hasSettings, setHasSettings] = useState(false);
  return (
    <div className="row project-buttons">
      {Sharing && <Sharing />}
      <IconButton icon={Settings} label="Settings" onClick={() => setHasSettings(true)} />
      <IconButton icon={SunMoon} label="Switch between light and dark" onClick={toggleTheme} />
      {hasSettings && <SettingsDialog onClose={() => setHasSettings(false)} />}
    </div>
  );
}
