import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import "./ui/theme.css";
import "./ui/controls.css";
import { keepSiteOffline } from "./engine/offline";
import { engine } from "./state/engine";
import { attempt } from "./state/notices";
import { openRoute } from "./state/projects";
import { keepSaving } from "./state/saving";
import { validateWhileTyping } from "./state/validation";
import { restoreTheme } from "./ui/theme";
import { App } from "./views/App";

restoreTheme();
keepSaving();
validateWhileTyping();
attempt(() => Promise.all([engine.download(), openRoute()]).then(keepSiteOffline));
addEventListener("hashchange", () => attempt(openRoute));

createRoot(document.getElementById("root")!).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
