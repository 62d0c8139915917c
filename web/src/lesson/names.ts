import type { Settings } from "../project/settings";

/**
 * The dataset that a lesson means by a name. As in SQL, `payments` is first of all the one in the
 * pipeline's own schema. Failing that it is the last whose name ends so, since sources come first.
 */
export function findByName<T extends { name: string }>(
  datasets: T[],
  name: string,
  settings: Settings | null,
): T | undefined {
  const { catalog = "main", schema = "default" } = settings ?? {};
  const ending = `.${name}`.toLowerCase();
  const own = [`${catalog}.${schema}${ending}`, catalog + ending].map((each) => each.toLowerCase());
  return (
    datasets.find((dataset) => own.includes(dataset.name.toLowerCase())) ??
    datasets.findLast((dataset) => `.${dataset.name.toLowerCase()}`.endsWith(ending))
  );
}
