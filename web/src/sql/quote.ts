// Names and values become SQL only through these, so that users' text stays text.

export function identifier(name: string): string {
  return `\`${name.replaceAll("`", "``")}\``;
}

/** A full name as the engine lists it, such as `main.shop.orders`. None of its parts has a period. */
export function qualifiedName(name: string): string {
  return name.split(".").map(identifier).join(".");
}

/** `${...}` is filled in before SQL is read, even inside a string, so its brace is escaped too. */
export function literal(text: string): string {
  return `'${text.replace(/[\\']/g, "\\$&").replaceAll("${", "$\\u007B")}'`;
}

/** A glob that matches this one path. */
export function exactGlob(path: string): string {
  return path.replace(/[\\*?[\]{}]/g, "\\$&");
}

export function atVersion(table: string, version: number): string {
  return `${table} VERSION AS OF ${version}`;
}
