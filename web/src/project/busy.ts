// Lets a tab see that another would lose work if its project were taken over. The browser lets go
// of a lock when its tab closes or crashes. Over plain HTTP there are no locks, and no tab is busy.

/** Lets a save that is under way come to its end. */
const GRACE_MS = 1000;

const locks = navigator.locks as LockManager | undefined;

function lockOf(projectId: string): string {
  return `lakeloom-busy-${projectId}`;
}

/** The project counts as busy until the function that this gives is called. */
export function markBusy(projectId: string): () => void {
  let release = (): void => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  locks?.request(lockOf(projectId), { mode: "shared" }, () => released).catch(() => {});
  return release;
}

export async function isBusyElsewhere(projectId: string): Promise<boolean> {
  if (!(await isHeld(projectId))) return false;
  await new Promise((resolve) => setTimeout(resolve, GRACE_MS));
  return isHeld(projectId);
}

async function isHeld(projectId: string): Promise<boolean> {
  const snapshot = await locks?.query().catch(() => null);
  return snapshot?.held?.some(({ name }) => name === lockOf(projectId)) ?? false;
}
