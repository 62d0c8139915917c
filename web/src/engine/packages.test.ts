import { expect, test } from "vitest";
import { namesIn, requirementsIn } from "./packages";

test.each([
  ["from faker import Faker", "faker"],
  ["import os, numpy as np, pandas.io", "pandas"],
  ["from zoneinfo import ZoneInfo", "tzdata"],
  ["# MAGIC %pip install -q scikit-learn==1.7 Faker", "scikit_learn"],
  ['"source": "x = 1\\nimport yaml"', "pyyaml"],
])("%s asks for %s", (code, name) => {
  expect(namesIn(code)).toContain(name);
});

test("a mere word asks for nothing", () => {
  expect(namesIn("faker = 1\nprint(faker)")).toEqual([]);
});

test("a wheel's extras are not required", () => {
  const metadata = [
    "Name: pandas",
    "Requires-Dist: python-dateutil>=2.8.2",
    'Requires-Dist: numpy>=1.26; python_version >= "3.12"',
    'Requires-Dist: scipy; extra == "computation"',
  ].join("\r\n");
  expect(requirementsIn(metadata)).toEqual(["python_dateutil", "numpy"]);
});
