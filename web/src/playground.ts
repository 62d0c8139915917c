// The playground: the engine runs in this tab, and projects are kept in the browser.

import { start } from "./start";
import { downloadEngine } from "./engine/download";
import { keepSiteOffline } from "./engine/offline";
import { browserHost } from "./state/browser/host";
import { openRoute } from "./state/browser/projects";
import { keepSaving } from "./state/browser/saving";
import { checkWhileLearning } from "./state/checks";
import { followOtherButtons } from "./state/learning";
import { attempt } from "./state/notices";
import { setState } from "./state/store";
import { browserParts } from "./views/browser/parts";

export function openPlayground(): void {
  setState({ engineLoading: 0 });
  start(browserHost, browserParts);
  keepSaving();
  checkWhileLearning();
  followOtherButtons();
  attempt(() => Promise.all([showEngineLoading(), openRoute()]).then(keepSiteOffline));
  addEventListener("hashchange", () => attempt(openRoute));
}

function showEngineLoading(): Promise<void> {
  const show = (engineLoading: number | null): void => setState({ engineLoading });
  return downloadEngine(show).finally(() => show(null));
}
