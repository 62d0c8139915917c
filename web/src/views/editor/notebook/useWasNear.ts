import { type RefObject, useEffect, useState } from "react";

/** Whether the element has been in or near the visible part of its scrolling area. */
export function useWasNear(ref: RefObject<HTMLElement | null>): boolean {
  const [wasNear, setWasNear] = useState(false);
  useEffect(() => {
    const element = ref.current;
    if (!element || wasNear) return;
    const observer = new IntersectionObserver(
      (entries) => setWasNear(entries.some(({ isIntersecting }) => isIntersecting)),
      { root: element.closest(".scroll"), rootMargin: "800px 0px" },
    );
    observer.observe(element);
    return () => observer.disconnect();
  }, [ref, wasNear]);
  return wasNear;
}
