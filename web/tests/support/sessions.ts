// What the consoles of both pages must do.

import { type Playground, SLOW_QUERY, expect } from "./playground";

const INTERRUPTED = "Stopped. What had been committed is kept.";

export async function checkConsoleSession(playground: Playground): Promise<void> {
  await playground.execute("CREATE SCHEMA lab; USE lab; SET step = 5");
  await playground.execute("CREATE TEMPORARY VIEW two AS SELECT 2 AS n");
  await playground.execute("%python\nn = spark.table('two').first().n");
  await playground.execute("%python\nspark.range(n).write.saveAsTable('numbers')");
  await playground.expectQuery("SELECT max(id) * ${step} FROM lab.numbers", ["5"]);

  await playground.button("Restart the console's session").click();
  await expect(playground.status).toHaveText("Restarted the session");
  await playground.execute("SELECT * FROM two", "Failed");
  await playground.expectQuery("SELECT count(*) FROM lab.numbers", ["2"]);
}

export async function checkInterrupts(playground: Playground): Promise<void> {
  await playground.execute("%python\nimport time\nkept = 41");
  const endless = ["while True: pass", "time.sleep(1000)", `spark.sql("${SLOW_QUERY}").collect()`];
  for (const [index, code] of endless.entries()) {
    const before = `spark.range(1).write.mode("append").saveAsTable("done")\nprint("at", ${index})`;
    await playground.edit(`%python\n${before}\n${code}`, playground.console);
    await playground.button("Execute").click();
    await expect(playground.output).toContainText(`at ${index}`);
    await playground.button("Stop").click();
    await expect(playground.output).toContainText(INTERRUPTED);
    await expect(playground.status).toHaveText("Stopped");
  }
  await playground.execute("%python\nprint(kept + 1, spark.table('done').count())");
  await expect(playground.output).toHaveText("42 3");
}
