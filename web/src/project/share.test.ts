import { expect, test } from "vitest";
import { MANIFEST_FILE, bundle, canBundleTables, unbundle } from "./bundle";
import { type Files, encode } from "./files";
import { type Workspace, newWorkspace } from "./project";
import { SHARED_DATA_BYTES, packLink, unpackLink } from "./share";

const CLOCK = "2025-01-01 00:00:00";

function filesOf(contents: Record<string, string | Uint8Array>): Files {
  return new Map(
    Object.entries(contents).map(([path, each]) => [
      path,
      typeof each === "string" ? encode(each) : each,
    ]),
  );
}

function projectOf(contents: Record<string, string | Uint8Array>): Workspace {
  const files = filesOf(contents);
  return { ...newWorkspace(files, { name: "Café", clock: CLOCK }), files };
}

test("a link keeps every byte, and names the data that it leaves out", () => {
  const kept = {
    "a.sql": "-- 🐕\n".repeat(SHARED_DATA_BYTES / 4),
    "b.parquet": Uint8Array.from({ length: 256 }, (_, byte) => byte),
    "lakehouse/t": "rows",
  };
  const link = packLink(projectOf({ "big.csv": new Uint8Array(SHARED_DATA_BYTES), ...kept }));
  const { project, files } = unpackLink(link.packed);
  expect(link.missing).toEqual({ files: ["big.csv"], tables: [] });
  expect(files).toEqual(filesOf(kept));
  expect(project).toMatchObject({
    name: "Café",
    clock: CLOCK,
    trusted: false,
    missing: link.missing,
  });
});

test("a lesson's start survives, whatever was added, changed or deleted since", () => {
  const lessonStart = filesOf({ "lesson.md": "# A", "changed.sql": "1", "deleted.csv": "n" });
  const now = projectOf({ "lesson.md": "# A", "changed.sql": "2", "added.csv": "n" });
  const copy = unpackLink(packLink({ ...now, lessonStart }).packed);
  expect(copy.files).toEqual(now.files);
  expect(copy.lessonStart).toEqual(lessonStart);
});

test("a link of version 1 still opens", () => {
  const { project, files } = unpackLink(
    "1.q1bKS8xNVbJSck5MO7xSSUcpOSc_ORvINzIwMtU1MAQiBQMDKzACyqZl5qQWK1lFRysVp5aUFugVF-YARYNdfVydQxQMlWJjawE",
  );
  expect(files).toEqual(filesOf({ "setup.sql": "SELECT 1" }));
  expect(project).toMatchObject({ name: "Café", clock: CLOCK, trusted: false, needsSetup: true });
});

test("a link that is cut short, newer, or leaves the project is refused", () => {
  const { packed } = packLink(projectOf({ "a.sql": "SELECT 1" }));
  for (const bad of ["", "2", "2.%%", packed.slice(0, -9)])
    expect(() => unpackLink(bad)).toThrow("damaged");
  expect(() => unpackLink(packed.replace(/^2/, "3"))).toThrow("newer");
  expect(() => unpackLink(packLink(projectOf({ "../a.sql": "" })).packed)).toThrow("damaged");
});

test("a copy's manifest is refused when it is damaged or newer", () => {
  const withManifest = (text: string): Files =>
    new Map(bundle(projectOf({}))).set(MANIFEST_FILE, encode(text));
  for (const bad of ["", "[]", '{"format": 1}'])
    expect(() => unbundle(withManifest(bad))).toThrow("damaged");
  expect(() => unbundle(withManifest('{"format": 2}'))).toThrow("newer");
});

test("tables whose paths would leave an unpacked zip are not bundled", () => {
  expect(canBundleTables(filesOf({ "lakehouse/main/t/part.parquet": "" }))).toBe(true);
  for (const path of ["lakehouse/../../x", "lakehouse/a\\..\\..\\x"])
    expect(canBundleTables(filesOf({ [path]: "" }))).toBe(false);
});
