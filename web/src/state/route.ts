// The address says what to open. It is all in the fragment, which no server ever sees.

export interface Route {
  example?: string;
  /** Asks for the example's Python spelling. */
  python?: boolean;
  /** One of the site's own course. */
  lesson?: string;
  project?: string;
  share?: string;
  /** The address of a zip. */
  url?: string;
  /** A step of the project's lesson, counting from 1. */
  step?: string;
  embed?: boolean;
}

/** Marks an entry of the history whose address the page has written itself. */
const WRITTEN_BY_PAGE = "written by the page";

export function currentRoute(): Route {
  const fields = new URLSearchParams(location.hash.slice(1));
  return {
    example: fields.get("example") ?? undefined,
    python: fields.has("python"),
    lesson: fields.get("lesson") ?? undefined,
    project: fields.get("project") ?? undefined,
    share: fields.get("share") ?? undefined,
    url: fields.get("url") ?? undefined,
    step: fields.get("step") ?? undefined,
    embed: fields.has("embed"),
  };
}

export function linkTo({ python, embed, ...target }: Route): string {
  const fields = Object.entries(target).filter(([, value]) => value !== undefined);
  const url = new URL(location.href);
  const flags = (python ? "&python" : "") + (embed ? "&embed" : "");
  url.hash = new URLSearchParams(fields).toString() + flags;
  return url.href;
}

/** Makes the address say where the user is. */
export function showRoute(route: Route): void {
  history.replaceState(WRITTEN_BY_PAGE, "", linkTo(route));
}

/** False after a reload or the Back button, whose address may tell of a step that was left since. */
export function isFromLink(): boolean {
  return history.state !== WRITTEN_BY_PAGE;
}
