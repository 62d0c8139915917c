// The views of notebooks, which are downloaded when the first notebook is opened.

import { type ComponentType, type ReactNode, Suspense, lazy } from "react";
import { Empty } from "../../ui/controls";

export const LazyNotebook = onDemand(async () => (await import("./notebook/Notebook")).Notebook);
export const LazyArchive = onDemand(async () => (await import("./notebook/Archive")).Archive);

function onDemand<Props extends object>(
  load: () => Promise<ComponentType<Props>>,
): ComponentType<Props> {
  const Loaded = lazy<ComponentType<Props>>(async () => ({
    default: await load().catch(() => Unavailable),
  }));
  return function OnDemand(props: Props): ReactNode {
    return (
      <Suspense fallback={<Empty>Loading…</Empty>}>
        <Loaded {...props} />
      </Suspense>
    );
  };
}

function Unavailable(): ReactNode {
  return <Empty>The notebook editor could not be downloaded. Reload the page to try again.</Empty>;
}
