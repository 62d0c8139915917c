// The playground: the engine runs in this tab, and projects are kept in the browser.

import { start } from "./start";
import { keepSiteOffline } from "./engine/offline";
import { missingFeatures } from "./engine/support";
import { engine } from "./state/browser/engine";
import { browserHost } from "./state/browser/host";
import { openRoute } from "./state/browser/projects";
import { keepSaving } from "./state/browser/saving";
import { checkWhileLearning } from "./state/checks";
import { followOtherButtons } from "./state/learning";
import { attempt } from "./state/notices";
import { setState } from "./state/store";
import { browserParts } from "./views/browser/parts";

function open(): void {
  setState({ engineLoading: 0 });
  start(browserHost, browserParts);
  keepSaving();
  checkWhileLearning();
  followOtherButtons();
  attempt(() => Promise.all([engine.download(), openRoute()]).then(keepSiteOffline));
  addEventListener("hashchange", () => attempt(openRoute));
}

function refuse(missing: string[]): void {
  const message = document.createElement("p");
  message.role = "alert";
  message.className = "padded";
  message.textContent =
    `The playground needs ${new Intl.ListFormat("en").format(missing)}, which this browser ` +
    "lacks or has turned off. Use a recent Chrome, Edge, Firefox or Safari.";
  document.body.replaceChildren(message);
}

const missing = missingFeatures();
if (missing.length === 0) open();
else refuse(missing);
