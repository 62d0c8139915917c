/** How a file's columns differ from those of the table that it may belong to. */
export interface ColumnFit {
  added: string[];
  missing: string[];
}

/**
 * Null when the file is of another kind. A later file of one feed may gain columns or lack some,
 * but not both, and the two have at least half of their columns in common.
 */
export function columnFit(file: string[], table: string[]): ColumnFit | null {
  const added = without(file, table);
  const missing = without(table, file);
  const shared = file.length - added.length;
  if (added.length > 0 && missing.length > 0) return null;
  return shared >= added.length + missing.length ? { added, missing } : null;
}

export function isExactFit(fit: ColumnFit | null): boolean {
  return fit !== null && fit.added.length + fit.missing.length === 0;
}

function without(names: string[], others: string[]): string[] {
  const known = new Set(others.map((name) => name.toLowerCase()));
  return names.filter((name) => !known.has(name.toLowerCase()));
}
