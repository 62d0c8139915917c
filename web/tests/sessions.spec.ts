import { checkConsoleSession, checkInterrupts } from "./support/sessions";
import { expect, test } from "./support/playground";

test("the console's session lasts, in SQL and in Python, until it is restarted", async ({
  playground,
}) => {
  await playground.newProject("");
  await checkConsoleSession(playground);
});

test("Stop interrupts a query or a loop, and the session goes on", async ({ playground }) => {
  await playground.newProject("");
  await checkInterrupts(playground);
});

test("what Python writes to a volume is kept, and HTML does nothing but show", async ({
  playground,
  page,
}) => {
  await playground.newProject("");
  await playground.execute(
    [
      "%python",
      'open("/Volumes/main/default/raw/a.csv", "w").write("n\\n7\\n")',
      `displayHTML("<h3>Shown</h3><img src='data:,' onerror='throw 1'><script>throw 2</script>")`,
    ].join("\n"),
  );
  const frame = page.getByTitle("HTML output").contentFrame();
  await expect(frame.getByRole("heading", { name: "Shown" })).toBeVisible();
  await playground.reload();
  await playground.expectQuery("SELECT n FROM read_files('/Volumes/main/default/raw')", ["7"]);
});
