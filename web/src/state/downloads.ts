import { baseName } from "../project/paths";
import { randomId } from "../project/project";
import { call, throwFirstError } from "./engine";
import { host } from "./host";
import { getState } from "./store";

export async function downloadRows(
  query: string,
  name: string,
  format: "csv" | "parquet",
): Promise<void> {
  const path = `${host.exportFolder}/${randomId()}.${format}`;
  throwFirstError((await call({ type: "export", query, format, path })).diagnostics);
  const bytes = await host.takeExport(path);
  if (!bytes) throw new Error("The engine wrote no file to download.");
  download(`${name}.${format}`, bytes);
}

export async function downloadFile(path: string): Promise<void> {
  await host.load?.([path]);
  const bytes = getState().files.get(path);
  if (bytes) download(baseName(path), bytes);
}

export function download(name: string, bytes: Uint8Array): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([bytes as Uint8Array<ArrayBuffer>]));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
