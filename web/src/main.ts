// The playground: the engine runs in this tab, and projects are kept in the browser.

import { start } from "./start";
import { keepSiteOffline } from "./engine/offline";
import { engine } from "./state/browser/engine";
import { browserHost } from "./state/browser/host";
import { openRoute } from "./state/browser/projects";
import { keepSaving } from "./state/browser/saving";
import { checkWhileLearning } from "./state/checks";
import { followOtherButtons } from "./state/learning";
import { attempt } from "./state/notices";
import { setState } from "./state/store";
import { browserParts } from "./views/browser/parts";

setState({ engineLoading: 0 });
start(browserHost, browserParts);
keepSaving();
checkWhileLearning();
followOtherButtons();
attempt(() => Promise.all([engine.download(), openRoute()]).then(keepSiteOffline));
addEventListener("hashchange", () => attempt(openRoute));
