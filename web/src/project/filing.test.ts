import { expect, test } from "vitest";
import { encode } from "./files";
import { definesDatasets } from "./filing";

function notebook(...cells: [type: string, source: string][]): string {
  return JSON.stringify({ cells: cells.map(([cell_type, source]) => ({ cell_type, source })) });
}

const VIEW = "CREATE OR REFRESH MATERIALIZED VIEW v AS SELECT 1";

test.each([
  ["a.sql", `-- The shop's totals\r\n${VIEW}`],
  ["a.sql", "USE shop; create streaming live table t as select 1"],
  ["a.py", "import dlt"],
  ["a.py", "from pyspark import pipelines as dp"],
  ["a.py", `# Databricks notebook source\n# MAGIC %sql\n# MAGIC ${VIEW}`],
  [
    "a.py",
    "# Databricks notebook source\r\n# MAGIC %md\r\n# MAGIC Hi\r\n\r\n# COMMAND ----------\r\n\r\nimport dlt",
  ],
  ["a.ipynb", notebook(["code", "import dlt\n"])],
  ["a.ipynb", notebook(["code", `%sql ${VIEW}`])],
])("%s with %j is pipeline code", (path, text) => {
  expect(definesDatasets(path, encode(text))).toBe(true);
});

test.each([
  ["a.sql", `/*\n${VIEW}\n*/ SELECT '\n${VIEW}'`],
  ["a.sql", "REFRESH MATERIALIZED VIEW v; DROP MATERIALIZED VIEW v"],
  ["a.sql", "CREATE MATERIALIZED LAKE VIEW v AS SELECT 1"],
  ["a.sql", `-- Databricks notebook source\n-- MAGIC %md\n-- MAGIC ${VIEW}`],
  ["a.py", '"""Unlike a pipeline, it does not\nimport dlt\n"""\n# import dlt'],
  ["a.py", "from pyspark.sql import functions"],
  ["a.ipynb", notebook(["markdown", VIEW], ["code", `%md\n${VIEW}`], ["code", "print(1)"])],
])("%s with %j is a script", (path, text) => {
  expect(definesDatasets(path, encode(text))).toBe(false);
});
