import { type ReactNode, useEffect, useRef, useState } from "react";
import { LESSON_FILE } from "../project/files";
import { getState, useStore } from "../state/store";
import { Empty } from "../ui/controls";
import { useMedia } from "../ui/useMedia";
import { Banners } from "./Banners";
import { DropTarget } from "./files/DropTarget";
import { Header } from "./header/Header";
import { NarrowLayout } from "./NarrowLayout";
import { Notices } from "./Notices";
import { type Parts, PartsContext } from "./parts";
import { WideLayout } from "./WideLayout";
import "./App.css";

/** Below this, three panes and the sidebar cannot all be read. The style sheets use it too. */
const NARROW = "(width < 960px)";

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
  const isNarrow = useMedia(NARROW);
  const [hasSidebar, setHasSidebar] = useState(() => {
    const { embedded, files } = getState();
    return !embedded || files.has(LESSON_FILE);
  });
  const sidebar = { isShown: hasSidebar, onToggle: () => setHasSidebar(!hasSidebar) };

  // The control that opened or reset this project went with the last one, and took the focus along.
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    const isLost = document.hasFocus() && document.activeElement === document.body;
    if (getState().session > 1 && isLost) main.current?.focus({ preventScroll: true });
  }, []);

  return (
    <>
      <Header sidebar={isNarrow ? undefined : sidebar} />
      <Banners />
      <main ref={main} className="fill" tabIndex={-1}>
        {isNarrow ? <NarrowLayout /> : <WideLayout hasSidebar={hasSidebar} />}
      </main>
    </>
  );
}
