import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
// Views override these styles, so an entry imports this file before any view.
import "./ui/theme.css";
import "./ui/controls.css";
import { type Host, setHost } from "./state/host";
import { validateWhileTyping } from "./state/validation";
import { restoreTheme } from "./ui/theme";
import { App } from "./views/App";
import type { Parts } from "./views/parts";

export function start(host: Host, parts: Parts): void {
  setHost(host);
  restoreTheme();
  validateWhileTyping();
  createRoot(document.getElementById("root")!).render(
    <StrictMode>
      <App parts={parts} />
    </StrictMode>,
  );
}
