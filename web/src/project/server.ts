// Requests to the `lakeloom ui` that served this page. docs/guide/ui.md lists its routes.

const TOKEN_KEY = "lakeloom-token";

export class Refused extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Moves the token out of the address, which gets bookmarked and seen on shared screens. */
export function takeToken(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return;
  sessionStorage.setItem(TOKEN_KEY, token);
  history.replaceState(null, "", location.pathname);
}

export async function ask(route: string, init: RequestInit = {}): Promise<Response> {
  const headers = new Headers(init.headers);
  headers.set("Authorization", `Bearer ${sessionStorage.getItem(TOKEN_KEY) ?? ""}`);
  const response = await fetch(`/api/${route}`, { ...init, headers, cache: "no-store" }).catch(
    unreachable,
  );
  if (!response.ok) throw new Refused(response.status, await response.text());
  return response;
}

export function unreachable(cause?: unknown): never {
  throw new Error("lakeloom ui does not answer. See whether it still runs in its terminal.", {
    cause,
  });
}
