const GAP = "…";

/**
 * Shortens a label to `room` characters. It keeps the start, and the places where the label first
 * differs from each of the others, so that keys with a long common part can still be told apart.
 */
export function abbreviate(label: string, others: string[], room: number): string {
  if (label.length <= room) return label;
  const forks = [...new Set([0, ...others.map((other) => commonPrefixLength(label, other))])];
  const distances = Array.from({ length: label.length }, (_, index) =>
    Math.min(...forks.map((fork) => Math.abs(fork - index))),
  );
  for (let reach = room; reach >= 0; reach--) {
    const shortened = keepWithin(label, distances, reach);
    if (shortened.length <= room) return shortened;
  }
  return GAP + label.slice(1 - room);
}

/** Zero for the same text, which has nothing to be told apart from. */
function commonPrefixLength(label: string, other: string): number {
  if (label === other) return 0;
  let length = 0;
  while (label[length] === other[length]) length++;
  return length;
}

function keepWithin(label: string, distances: number[], reach: number): string {
  let kept = "";
  for (const [index, distance] of distances.entries()) {
    if (distance <= reach) kept += label.charAt(index);
    else if (!kept.endsWith(GAP)) kept += GAP;
  }
  return kept;
}
