// The wheels that are served with the site. Python can neither fetch one nor wait for one, so the
// page reads the code for their names before it runs.

import { strFromU8, unzipSync } from "fflate";

const FOLDER = "./packages/";
const IMPORT = /\b(?:import|from)[ \t]+((?:[\w.]+(?:[ \t]+as[ \t]+\w+)?[ \t]*,[ \t]*)*\w+)/g;
const INSTALL = /\bpip3?[ \t]+install[ \t]+((?:[^\n\\]|\\\r?\n)*)/g;
/** A requirement that holds only for an extra or on some platform has a `;`. */
const REQUIREMENT = /^Requires-Dist:\s*([\w.-]+)[^;\n]*(?:;([^\n]*))?$/gm;
/** The packages that have another name than their module. */
const PACKAGE_OF = new Map([
  ["bs4", "beautifulsoup4"],
  ["dateutil", "python_dateutil"],
  ["pil", "pillow"],
  ["sklearn", "scikit_learn"],
  ["yaml", "pyyaml"],
  ["zoneinfo", "tzdata"],
]);

/** The names, as a wheel's file has them, of all that the code may import or install. */
export function namesIn(code: string): string[] {
  // In an .ipynb file, line breaks are escaped.
  const text = code.replaceAll("\\n", "\n");
  const lists = [...text.matchAll(IMPORT), ...text.matchAll(INSTALL)].map(([, list]) => list!);
  const words = lists.flatMap((list) => list.match(/[a-z][\w-]*/gi) ?? []);
  return words.map(normalized).map((name) => PACKAGE_OF.get(name) ?? name);
}

/** What a wheel's METADATA requires, on any platform, of those who ask for no extra. */
export function requirementsIn(metadata: string): string[] {
  const found = [...metadata.matchAll(REQUIREMENT)];
  return found
    .filter(([, , marker]) => !marker?.includes("extra"))
    .map(([, it]) => normalized(it!));
}

/** The wheels that one Python has been given. */
export class Packages {
  #served: string[] | null = null;
  readonly #given = new Set<string>();

  /** Downloads those that the code names and Python lacks, with what they require. */
  async newFor(code: string[]): Promise<Uint8Array[]> {
    const wheels = [];
    const wanted = new Set(code.flatMap(namesIn));
    if (wanted.size > 0) this.#served ??= await listServed();
    for (const name of wanted) {
      const file = this.#served?.find((each) => normalized(each.split("-")[0]!) === name);
      if (!file || this.#given.has(file)) continue;
      const wheel = await download(file);
      for (const required of requirementsIn(metadataOf(wheel))) wanted.add(required);
      wheels.push(wheel);
      this.#given.add(file);
    }
    return wheels;
  }
}

function normalized(name: string): string {
  return name.toLowerCase().replaceAll(/[-.]/g, "_");
}

/** Null without a connection. Code that needs no package must run all the same. */
async function listServed(): Promise<string[] | null> {
  try {
    return (await (await fetch(`${FOLDER}index.json`)).json()) as string[];
  } catch {
    return null;
  }
}

async function download(file: string): Promise<Uint8Array> {
  const response = await fetch(FOLDER + encodeURIComponent(file)).catch(() => null);
  if (!response?.ok) throw new Error(`${file} could not be downloaded. Check your connection.`);
  return new Uint8Array(await response.arrayBuffer());
}

function metadataOf(wheel: Uint8Array): string {
  const files = unzipSync(wheel, { filter: ({ name }) => name.endsWith(".dist-info/METADATA") });
  return Object.values(files)
    .map((bytes) => strFromU8(bytes))
    .join("\n");
}
