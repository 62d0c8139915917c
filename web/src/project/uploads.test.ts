import { zipSync } from "fflate";
import { expect, test } from "vitest";
import { asProject } from "./archive";
import { encode } from "./files";
import { readUploads, usualFolder } from "./uploads";

const MB = 2 ** 20;

function zipOf(...paths: string[]): File {
  return new File([zipSync(Object.fromEntries(paths.map((path) => [path, encode("x")])))], "p.zip");
}

/** One entry of a megabyte, whose headers say that it has `claimed` bytes. */
function zipClaiming(claimed: number): File {
  const zip = Buffer.from(zipSync({ "a.csv": new Uint8Array(MB) }));
  zip.writeUInt32LE(claimed, 22);
  zip.writeUInt32LE(claimed, zip.lastIndexOf("PK\x01\x02") + 24);
  return new File([zip], "p.zip");
}

test("a project is found inside the folder that a file manager zips it in", async () => {
  const files = await readUploads([
    zipOf("p/pipeline.yml", "p\\volumes\\a.csv", "__MACOSX/p/._a", "p/.DS_Store"),
  ]);
  expect([...(asProject(files)?.keys() ?? [])]).toEqual(["pipeline.yml", "volumes/a.csv"]);
  expect(asProject(await readUploads([zipOf("orders/a.csv")]))).toBeNull();
});

test("an entry that leaves the project is refused", async () => {
  await expect(readUploads([zipOf("../a.sql")])).rejects.toThrow("not a path inside the project");
});

test("an entry that would unpack beyond the limit is refused unread", async () => {
  await expect(readUploads([zipClaiming(300 * MB)])).rejects.toThrow("a.csv is 300 MB");
});

test("the limit of an upload holds for all of its zips together", async () => {
  const zips = Array.from({ length: 6 }, () => zipClaiming(200 * MB));
  await expect(readUploads(zips)).rejects.toThrow(/unpacked, is 1200 MB.*up to 1024 MB/);
});

test("an entry that is larger than it claims is refused, and not cut short", async () => {
  expect((await readUploads([zipClaiming(MB)])).get("a.csv")).toHaveLength(MB);
  await expect(readUploads([zipClaiming(100)])).rejects.toThrow("p.zip is damaged");
});

test("an upload of too many files is refused", async () => {
  const files = new Array<File>(50_001).fill(new File([], "a.csv"));
  await expect(readUploads(files)).rejects.toThrow("more than the 50,000 files");
});

test.each([
  ["a.py", "import dlt", "transformations"],
  ["a.py", "from pyspark.sql import functions", ""],
  ["a.csv", "import dlt", "data"],
])("%s with %j belongs in %j", (path, text, folder) => {
  expect(usualFolder(path, encode(text), "data")).toBe(folder);
});
