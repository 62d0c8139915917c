import { expect, test } from "vitest";
import { pythonWithReadOption, sqlWithReadOption } from "./readOptions";

const OPTION = "encoding => 'windows-1252'";

test("an option goes into the read_files of its own statement", () => {
  const first = "SELECT * FROM read_files('a;b');\n";
  const sql = `${first}SELECT ')' FROM read_files('c', sep => ',' -- read_files(x)\n)`;
  expect(sqlWithReadOption(sql, first.length, OPTION)).toBe(
    `${first}SELECT ')' FROM read_files('c', sep => ',', ${OPTION} -- read_files(x)\n)`,
  );
});

test("an option replaces the one of its name", () => {
  const sql = "SELECT * FROM READ_FILES('a', Encoding => concat('utf', '8'), header => true)";
  expect(sqlWithReadOption(sql, 0, OPTION)).toBe(
    `SELECT * FROM READ_FILES('a', ${OPTION}, header => true)`,
  );
});

test("of two readers, only one that the place is in is changed", () => {
  const sql = "SELECT * FROM read_files('a') JOIN read_files('b')";
  expect(sqlWithReadOption(sql, 0, OPTION)).toBeNull();
  expect(sqlWithReadOption(sql, sql.indexOf("'b'"), OPTION)).toBe(
    sql.replace("'b'", `'b', ${OPTION}`),
  );
});

test("in Python, an option goes before the load of its own function", () => {
  const define = (name: string, options = ""): string =>
    `@dp.table\ndef ${name}():\n    return spark.readStream.format("cloudFiles")${options}.load("x")\n\n`;
  const code = define("a") + define("b") + define("c");
  expect(pythonWithReadOption(code, define("a").length, "schemaHints => 'n STRING'")).toBe(
    define("a") + define("b", `.option("cloudFiles.schemaHints", 'n STRING')`) + define("c"),
  );
  expect(pythonWithReadOption("print(1)", 0, OPTION)).toBeNull();
});
