// What a copy lacks, in the words that both its sender and its receiver are told.

import { stillMissing } from "../project/copy";
import { baseName } from "../project/paths";
import type { Missing } from "../project/project";
import { countOf, formatNumber } from "../project/units";
import type { Upload } from "../project/uploads";
import { applyWithUndo } from "./editing";
import { getState } from "./store";
import { readWithProgress } from "./uploading";

const NAMES_SHOWN = 6;

/** A sentence for the files and one for the tables, where there are any. */
export function describeMissing({ files, tables }: Missing): string[] {
  const sentences = [];
  if (files.length > 0) {
    const count = countOf(files.length, "file");
    sentences.push(`It lacks ${count}, so tables may get too few rows: ${listOf(files)}.`);
  }
  if (tables.length > 0) {
    const count = countOf(tables.length, "table");
    sentences.push(
      `It lacks ${count} that Run may not build, or may fill with other rows: ${listOf(tables)}.`,
    );
  }
  return sentences;
}

/** Puts each upload where the missing file of its name belongs. */
export async function supplyMissingFiles(uploads: Upload[]): Promise<void> {
  const given = await readWithProgress(uploads);
  const wanted = stillMissing(getState()).files;
  const written = new Map<string, Uint8Array>();
  for (const [name, bytes] of given) {
    const places = wanted.includes(name)
      ? [name]
      : wanted.filter((path) => baseName(path) === baseName(name));
    if (places.length === 1) written.set(places[0]!, bytes);
  }
  if (written.size === 0) {
    throw new Error(
      "None of these has the name of exactly one missing file. Drop each on its folder in Files.",
    );
  }
  applyWithUndo({ written }, `Added ${listOf([...written.keys()])}.`);
}

function listOf(names: string[]): string {
  const shown = names.slice(0, NAMES_SHOWN).join(", ");
  const others = names.length - NAMES_SHOWN;
  return others > 0 ? `${shown} and ${formatNumber(others)} more` : shown;
}
