import { spawn } from "node:child_process";
import { once } from "node:events";
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { test as base } from "./playground";

const TARGET = process.env.CARGO_TARGET_DIR ?? join(homedir(), ".cache/lakeloom/target");
export const BINARY = process.env.LAKELOOM ?? join(TARGET, "debug/lakeloom");
const PAGE = fileURLToPath(new URL("../../dist-native", import.meta.url));
const EXAMPLE = fileURLToPath(new URL("../../../examples/scd", import.meta.url));

/** The project, as another program sees it. */
export class Folder {
  constructor(readonly path: string) {}

  /** Null when there is no such file. */
  read(path: string): Promise<string | null> {
    return readFile(join(this.path, path), "utf8").catch(() => null);
  }

  async write(path: string, content: string): Promise<void> {
    await mkdir(dirname(join(this.path, path)), { recursive: true });
    await writeFile(join(this.path, path), content);
  }

  remove(path: string): Promise<void> {
    return rm(join(this.path, path), { recursive: true });
  }
}

interface Server {
  /** What the binary printed, with the token. */
  address: string;
  stop(): Promise<void>;
}

/** Each test has its own `lakeloom ui`, over a copy of the scd example. */
export const test = base.extend<{ folder: Folder; server: Server }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from the pattern.
  folder: async ({}, use) => {
    const parent = await mkdtemp(join(tmpdir(), "lakeloom-"));
    const folder = new Folder(join(parent, "shop"));
    await cp(EXAMPLE, folder.path, { recursive: true });
    await use(folder);
    await rm(parent, { recursive: true });
  },
  server: async ({ folder }, use) => {
    const child = spawn(BINARY, ["-C", folder.path, "ui"], {
      env: { ...process.env, LAKELOOM_PAGE: PAGE },
    });
    const said = text(child.stderr);
    const ended = once(child, "exit");
    const [address] = (await Promise.race([
      once(createInterface(child.stdout), "line"),
      said.then((reason) => Promise.reject(new Error(reason))),
    ])) as [string];
    const stop = async (): Promise<void> => {
      child.kill();
      await ended;
    };
    await use({ address, stop });
    await stop();
  },
  baseURL: ({ server }, use) => use(new URL("/", server.address).href),
});
