// What the playground needs of a browser, so that an older or a locked-down one is told.

/** Each feature by the words that a visitor gets, with a test for it. */
const NEEDS: Record<string, () => boolean> = {
  WebAssembly: () => typeof WebAssembly === "object",
  "Web Workers": () => typeof Worker === "function",
  IndexedDB: () => typeof indexedDB === "object",
  "the dialog element": () => typeof HTMLDialogElement === "function",
  "container queries": () => CSS.supports("container-type", "inline-size"),
};

export function missingFeatures(): string[] {
  return Object.keys(NEEDS).filter((feature) => !has(feature));
}

/** A browser that blocks storage throws at the mere name of it. */
function has(feature: string): boolean {
  try {
    return NEEDS[feature]!();
  } catch {
    return false;
  }
}
