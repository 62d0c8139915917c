// The playground's entry. It is small, so that the engine is on its way before the rest is read.

import { prepareSandbox } from "./engine/sandbox";
import { missingFeatures } from "./engine/support";

function refuse(text: string): void {
  const message = document.createElement("p");
  message.role = "alert";
  message.style.padding = "1em";
  message.textContent = text;
  document.body.replaceChildren(message);
}

const missing = missingFeatures();
if (missing.length === 0) {
  prepareSandbox();
  import("./playground").then(
    ({ openPlayground }) => openPlayground(),
    () => refuse("The playground could not be downloaded. Check your connection, and reload."),
  );
} else {
  refuse(
    `The playground needs ${new Intl.ListFormat("en").format(missing)}, which this browser ` +
      "lacks or has turned off. Use a recent Chrome, Edge, Firefox or Safari.",
  );
}
