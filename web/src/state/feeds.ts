// Which datasets read which data files, and with what options.

import type { FileReader, Graph } from "../engine/protocol";
import { needsEncoding } from "../project/encodings";
import { decode } from "../project/files";
import {
  baseName,
  codePath,
  dataFormat,
  folderOf,
  isBinaryData,
  isCode,
  isWithin,
} from "../project/paths";
import { option, usualName } from "../sql/optionList";
import { isError } from "./engine";
import { type State, getState, updateProject } from "./store";

/** A dataset's reading of files. */
export interface Feed extends FileReader {
  dataset: string;
  /** The names of the files' columns. */
  columns: string[];
}

/** A feed that will also read the files that come into its folder later. */
export type FolderFeed = Feed & { folder: string };

const RESCUED_COLUMN = "_rescued_data";
/** The options that say how a file's values are written, which cannot be detected. */
const NOTATION_OPTIONS = ["encoding", "locale", "dateFormat", "timestampFormat"];

// Every file in the tree asks on every change of the store.
const feedsCache = new WeakMap<Graph, Feed[]>();
const codeCache = new WeakMap<State["files"], string>();

export function feedsOf({ graph }: Pick<State, "graph">): Feed[] {
  if (!graph) return [];
  let feeds = feedsCache.get(graph);
  if (!feeds) {
    feeds = graph.nodes.flatMap(({ name, readers }) =>
      readers.map((reader) => {
        const source = graph.nodes.find((node) => node.name === reader.source);
        const columns = withoutRescued(source?.columns ?? []);
        return { ...reader, dataset: name, columns };
      }),
    );
    feedsCache.set(graph, feeds);
  }
  return feeds;
}

/** The names of the columns that the files themselves have. */
export function withoutRescued(columns: { name: string }[]): string[] {
  return columns.map(({ name }) => name).filter((name) => name !== RESCUED_COLUMN);
}

export function folderFeeds(state: Pick<State, "graph">): FolderFeed[] {
  return feedsOf(state).filter((feed): feed is FolderFeed => feed.folder !== null);
}

/** Those that would read a file, or the files in a folder, at this path. */
export function feedsCovering(state: State, path: string): FolderFeed[] {
  return folderFeeds(state).filter(({ folder }) => {
    if (folder !== "" && !isWithin(path, folder)) return false;
    // A folder's readers pass over names such as `_SUCCESS`, but not over `_key=value`.
    return !/(^|\/)[._][^/=]*(\/|$)/.test(path.slice(folder.length));
  });
}

export function feedsReading(state: State, path: string): Feed[] {
  const naming = feedsOf(state).filter(({ files }) => files.includes(path));
  return [...new Set([...feedsCovering(state, path), ...naming])];
}

/** Whether a dataset reads the file, or a script or a lesson may. */
export function isInUse(state: State, path: string): boolean {
  const wasIngested = state.ingested.some(({ files }) => files.includes(path));
  return wasIngested || feedsReading(state, path).length > 0 || isNamedInCode(state, path);
}

/** Whether it is a data file that nothing reads. Code with an error does not tell what it reads. */
export function isUnused(state: State, path: string): boolean {
  const isGraphWhole = state.graph !== null && !state.diagnostics.some(isError);
  return isGraphWhole && dataFormat(path) !== undefined && !isInUse(state, path);
}

/** The engine knows what a script reads only once it runs, so the page looks for the path. */
function isNamedInCode({ files }: State, path: string): boolean {
  let code = codeCache.get(files);
  if (code === undefined) {
    const texts = [...files].filter(([each]) => isCode(each)).map(([, bytes]) => decode(bytes));
    code = texts.join("\n");
    codeCache.set(files, code);
  }
  const folder = codePath(folderOf(path));
  const asFile = ["/", "'", '"'].map((before) => before + baseName(path));
  const asFolder = ["'", '"', "`", "/'", '/"', "/`"].map((after) => folder + after);
  return [...asFile, ...(folder.includes("/") ? asFolder : [])].some((text) => code.includes(text));
}

export function optionValue(feed: FileReader, name: string): string | undefined {
  return feed.options.find(([given]) => usualName(given) === usualName(name))?.[1];
}

/** Those of the named options that the feed has, as arguments of `read_files`. */
export function optionsText(feed: FileReader, names: string[]): string {
  const given = names.flatMap((name) => {
    const value = optionValue(feed, name);
    return value === undefined ? [] : [option(name, value)];
  });
  return given.join(", ");
}

/**
 * The options to read a file with: those that the user chose for it, or those of the dataset that
 * reads it. A new file that is not UTF-8 starts with the encoding that the pipeline already uses.
 */
export function readerOptionsOf(state: State, path: string): string {
  const chosen = chosenOptions(state, path);
  if (chosen !== undefined) return chosen;
  const [feed] = feedsReading(state, path);
  if (feed) return optionsText(feed, NOTATION_OPTIONS);

  const bytes = state.files.get(path);
  const encoded = feedsOf(state).find((each) => optionValue(each, "encoding") !== undefined);
  return encoded && bytes && !isBinaryData(path) && needsEncoding(bytes)
    ? optionsText(encoded, ["encoding"])
    : "";
}

export function chosenOptions({ project }: State, path: string): string | undefined {
  return project.readerOptions?.find(([each]) => each === path)?.[1];
}

export function keepReaderOptions(path: string, options: string): void {
  const others = getState().project.readerOptions?.filter(([each]) => each !== path) ?? [];
  updateProject({ readerOptions: [...others, [path, options]] });
}
