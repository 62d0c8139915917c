import { type RefCallback, useCallback, useState } from "react";

/** Whether any part of the element that takes the ref is on the screen. */
export function useIsInSight(): [RefCallback<HTMLElement>, boolean] {
  const [isInSight, setIsInSight] = useState(false);
  const ref = useCallback((element: HTMLElement) => {
    const observer = new IntersectionObserver((entries) =>
      setIsInSight(entries.at(-1)?.isIntersecting ?? false),
    );
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return [ref, isInSight];
}
