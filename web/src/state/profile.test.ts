import { expect, test } from "vitest";
import { ask, sourcesOf } from "../../tests/support/engine";
import { type Profile, loadProfile } from "./profile";

/** The profile of a column with these values, which is the same whether or not it has a query. */
async function profileOf(values: string): Promise<Profile> {
  const { queried, held } = await sourcesOf(`SELECT 0 AS a, explode(array(${values})) AS a`);
  const profile = await loadProfile(ask, queried, 1);
  expect(await loadProfile(ask, held, 1)).toEqual(profile);
  return profile;
}

function filledBins({ distribution }: Profile): number[][] {
  const bins = "bins" in distribution ? distribution.bins : [];
  return bins.filter(({ rows }) => rows > 0).map(({ from, rows }) => [+from.toFixed(9), rows]);
}

test("BIGINTs that are one double stay apart", async () => {
  expect(await profileOf("9007199254740993, 9007199254740992, NULL")).toMatchObject({
    rows: 3,
    nulls: 1,
    distinct: 2,
    min: "9007199254740992",
    max: "9007199254740993",
  });
  const close = await profileOf("1, 2, 3, 4, 5".replace(/\d/g, "900719925474099300$&"));
  expect(filledBins(close).map(([, rows]) => rows)).toEqual([5]);
});

test("a decimal at the start of a bin is in that bin", async () => {
  const profile = await profileOf("0.10, 0.30, 0.30, 0.60, 0.70, 2.00");
  expect(profile).toMatchObject({ min: "0.10", max: "2.00", distinct: 5 });
  expect(profile.mean).toBeCloseTo(4 / 6);
  expect(filledBins(profile)).toEqual([
    [0.1, 1],
    [0.3, 2],
    [0.6, 1],
    [0.7, 1],
    [2, 1],
  ]);
});

test("NaN and the infinities are counted apart", async () => {
  expect(await profileOf("1D, 3D, double('NaN'), double('-Infinity'), NULL")).toMatchObject({
    nulls: 1,
    notFinite: 2,
    min: "1.0",
    max: "3.0",
    mean: 2,
  });
  expect(await profileOf("float('NaN')")).toMatchObject({ notFinite: 1, min: null, mean: null });
  expect(filledBins(await profileOf("-1.7e308, 1.7e308, 0D, 1D, 2D"))).toHaveLength(3);
});

test("times are binned by the clock", async () => {
  const times = ["00:10:00", "00:20:00.5", "05:00:00", "12:00:00", "19:59:59"];
  const profile = await profileOf(times.map((time) => `TIMESTAMP '1970-01-02 ${time}'`).join());
  expect(profile).toMatchObject({ min: "1970-01-02 00:10:00", mean: null });
  const hours = filledBins(profile).map(([from = 0, rows]) => [from / 3_600_000 - 24, rows]);
  expect(hours).toEqual([
    [0, 2],
    [5, 1],
    [12, 1],
    [19, 1],
  ]);
  expect(await profileOf("DATE '9999-12-31', DATE '0001-01-01'")).toMatchObject({
    min: "0001-01-01",
    max: "9999-12-31",
  });
});

test("text stays text", async () => {
  const awkward = 'it\'s \\ "${x}" `\n';
  const profile = await profileOf(
    `'NULL', NULL, '', ${Array(2).fill(`'it\\'s \\\\ "$\\u007Bx}" \`\\n'`).join()}`,
  );
  expect(profile).toMatchObject({ nulls: 1, distinct: 3, min: "", max: awkward });
  expect(profile.distribution).toEqual({
    top: [
      { value: awkward, rows: 2 },
      { value: "", rows: 1 },
      { value: "NULL", rows: 1 },
    ],
  });
});

test.each([
  ["array(1, 2)", "[1, 2]"],
  ["map('a', 1)", "{a -> 1}"],
  ["named_struct('a', array(1))", "{[1]}"],
  ["parse_json('{\"a\": 1}')", '{"a":1}'],
  ["true", "true"],
  ["X'41'", "A"],
  ["INTERVAL 1 DAY", "INTERVAL '1' DAY"],
])("%s has top values, and no order", async (value, text) => {
  expect(await profileOf(`${value}, ${value}, NULL`)).toMatchObject({
    nulls: 1,
    distinct: 1,
    min: null,
    distribution: { top: [{ value: text, rows: 2 }] },
  });
});

test("a column may have only NULLs, or no rows", async () => {
  expect(await profileOf("NULL")).toMatchObject({ rows: 1, nulls: 1, distribution: { top: [] } });
  for (const source of Object.values(await sourcesOf("SELECT * FROM range(0)"))) {
    expect(await loadProfile(ask, source, 0)).toMatchObject({ rows: 0, min: null, mean: null });
  }
});
