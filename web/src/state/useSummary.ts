import { useMemo } from "react";
import type { Source } from "../sql/source";
import { type Load, type Loaded, useLoaded } from "./useLoaded";

/** As `useLoaded`, but rows that the page holds are summed up once, since no table changes them. */
export function useSummary<T>({ query }: Source, load: Load<T>): Loaded<T> {
  return useLoaded(useMemo(() => (query === null ? remembering(load) : load), [query, load]));
}

function remembering<T>(load: Load<T>): Load<T> {
  let value: T | undefined;
  return async (ask, signal) => (value ??= await load(ask, signal));
}
