import { type ComponentType, type ReactNode, Suspense, lazy } from "react";
import { Callout, Empty } from "./controls";

/** A component whose code is fetched when it is first shown. */
export function lazily<Props extends object>(
  load: () => Promise<ComponentType<Props>>,
): ComponentType<Props> {
  const Lazy = lazy<ComponentType<Props>>(async () => ({
    default: await load().catch(() => NotFetched),
  }));
  return function Lazily(props: Props): ReactNode {
    return (
      <Suspense fallback={<Empty>Loading…</Empty>}>
        <Lazy {...props} />
      </Suspense>
    );
  };
}

/** The network is down, or the site has had a new release since the page was opened. */
function NotFetched(): ReactNode {
  return (
    <Empty>
      <Callout tone="red">This part of the page could not be fetched. Reload the page.</Callout>
    </Empty>
  );
}
