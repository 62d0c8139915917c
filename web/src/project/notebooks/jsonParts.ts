// Finds where values are in JSON text. Parsing and printing it again would respell it.

/** A value of an array or an object, as offsets into the text. */
export interface Part {
  /** Null in an array. */
  key: string | null;
  start: number;
  end: number;
}

const STRING_OR_PUNCTUATION = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{},:]/g;

/** The values in the first array or object from `offset` on. The JSON must be valid. */
export function partsOf(json: string, offset: number): Part[] {
  const tokens = new RegExp(STRING_OR_PUNCTUATION);
  tokens.lastIndex = offset;
  const parts: Part[] = [];
  let depth = 0;
  let key: string | null = null;
  let start = offset;
  for (const { 0: token, index } of json.matchAll(tokens)) {
    if (token === "[" || token === "{") {
      if (depth === 0) start = index + 1;
      depth++;
    } else if (depth > 1) {
      if (token === "]" || token === "}") depth--;
    } else if (token === ":") {
      key = JSON.parse(json.slice(start, index)) as string;
      start = index + 1;
    } else if (!token.startsWith('"')) {
      const padded = json.slice(start, index);
      const valueStart = index - padded.trimStart().length;
      const valueEnd = start + padded.trimEnd().length;
      if (valueStart < valueEnd) parts.push({ key, start: valueStart, end: valueEnd });
      if (token !== ",") break;
      start = index + 1;
    }
  }
  return parts;
}

/** The value of a key that the object at `offset` has. Of two, the last counts, as in a parser. */
export function memberOf(json: string, offset: number, key: string): Part {
  const member = partsOf(json, offset).findLast((part) => part.key === key);
  if (!member) throw new Error(`The JSON object has no key ${key}.`);
  return member;
}
