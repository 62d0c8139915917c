// What projects are called.

export const UNTITLED = "Untitled";

/** Empty when nothing of the name can be seen. */
export function tidyName(name: string): string {
  return /[^\s\p{C}]/u.test(name) ? name.replace(/\s+/g, " ").trim() : "";
}

/** The first of "Name", "Name 2", "Name 3" and so on that is not taken. */
export function freeProjectName(wanted: string, taken: string[]): string {
  const base = tidyName(wanted) || UNTITLED;
  let name = base;
  for (let number = 2; taken.includes(name); number++) name = `${base} ${number}`;
  return name;
}
