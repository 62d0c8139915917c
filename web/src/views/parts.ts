import { type ComponentType, createContext, use } from "react";

/** What the playground and `lakeloom ui` show differently. The page's entry gives one set. */
export interface Parts {
  /** Names the project in the header. */
  Title: ComponentType;
  Sharing?: ComponentType;
  Lesson?: ComponentType<{ source: Uint8Array }>;
  /** The ways out when changes cannot be saved. */
  Rescue: ComponentType;
  /** Fills the page when the project cannot be worked on. */
  Unavailable: ComponentType;
  whereSaved: string;
  canRename: boolean;
}

export const PartsContext = createContext<Parts | null>(null);

export function useParts(): Parts {
  return use(PartsContext)!;
}
