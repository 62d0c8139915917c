import { expect, test, zipOf } from "./support/playground";

const REPOSITORY = {
  "library-main/README.md": "# Lending",
  "library-main/data/initial/loans.csv": "loan,book\n1,a\n",
  "library-main/data/incremental/loans.csv": "loan,book\n2,a\n",
  "library-main/north/shelves.csv": "book,shelf\na,N\n",
  "library-main/south/shelves.csv": "book,shelf\na,S\n",
  "library-main/1 authors.py": "spark.range(1).write.saveAsTable('library.source.authors')",
  "library-main/2 books.py": `spark.table("library.source.authors").selectExpr("'a' AS book").write.saveAsTable("library.source.books")`,
  "library-main/lending.sql": `
    CREATE STREAMING TABLE loans AS
    SELECT * FROM STREAM read_files('/Volumes/library/raw/landing/loans/', format => 'csv');
    CREATE MATERIALIZED VIEW lent AS SELECT shelf, count(*) AS n
    FROM loans JOIN library.source.books USING (book) JOIN shelves USING (book) GROUP BY shelf;`,
};

test("a repository's zip is set up with consent, and its next wave lands", async ({
  playground,
  page,
}) => {
  await playground.newProject("");
  await playground.choose(() => playground.button("Upload files").click(), [zipOf(REPOSITORY)]);
  await playground.button("See the plan").click();
  await playground.button("south/shelves.csv").click();
  await expect(page.getByRole("list", { name: "The plan" })).toContainText("Run 1 authors.py");
  await playground.button("Set up and run").click();
  await expect(playground.status).toContainText("Completed");
  await playground.expectQuery("SELECT concat(shelf, n) FROM lent", ["S1"]);

  await playground.button("Land the next files").click();
  await expect(playground.status).toContainText("Completed");
  await playground.expectQuery("SELECT concat(shelf, n) FROM lent", ["S2"]);
  await expect(playground.button("Land the next files")).toBeHidden();
});
