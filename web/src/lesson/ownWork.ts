import { type Files, LESSON_FILE, filterFiles, isSameBytes, userFiles } from "../project/files";
import type { Step } from "./lesson";

/** The files that differ from all that the lesson gave. */
export interface OwnWork {
  /** An author's changes: lesson.md, and new files that its actions use. */
  authored: Files;
  /** A learner's edits and uploads. */
  learned: Files;
}

export function ownWork(steps: Step[], lessonStart: Files, files: Files): OwnWork {
  const actions = steps.flatMap((step) => step.actions);
  const copies = actions.filter((command) => command.type === "copy");
  const scripts = actions.filter((command) => command.type === "exec");
  const used = [...copies.map(({ from }) => from), ...scripts.map(({ path }) => path)];

  const changed = filterFiles(userFiles(files), (path, bytes) => {
    const copied = copies.filter(({ to }) => to === path).map(({ from }) => files.get(from));
    return ![lessonStart.get(path), ...copied].some((given) => isSameBytes(bytes, given));
  });
  const isAuthored = (path: string): boolean =>
    path === LESSON_FILE || (used.includes(path) && !lessonStart.has(path));
  return {
    authored: filterFiles(changed, isAuthored),
    learned: filterFiles(changed, (path) => !isAuthored(path)),
  };
}
