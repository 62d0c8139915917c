// Lets the page interrupt a worker that is too busy to take a message.
//
// Shared memory needs headers that a static host cannot send. So the signal is a blob's address:
// the busy worker tries to read it now and then, and a helper revokes it when the page asks. In an
// opaque origin, only the thread that has made an address can revoke it.

const HELPER = `
  let address, current, wanted;
  const act = () => current === wanted && URL.revokeObjectURL(address);
  onmessage = ({ ports: [fromPage, worker] }) => {
    fromPage.onmessage = ({ data }) => {
      wanted = data;
      act();
    };
    worker.onmessage = ({ data }) => {
      URL.revokeObjectURL(address);
      address = URL.createObjectURL(new Blob());
      current = data;
      act();
      worker.postMessage(address);
    };
    postMessage(null);
  };`;
/** A look waits for the browser's own process, which takes several milliseconds. */
const LOOK_EVERY_MS = 250;

export class Interrupt {
  readonly #toHelper = new MessageChannel();
  #hasHelper = false;
  #address: string | null = null;
  #lookedAt = 0;
  #isRequested = false;

  /** A helper starts only while its parent is idle. Without one, the page ends the whole worker. */
  async start(fromPage: MessagePort): Promise<void> {
    this.#hasHelper = await new Promise<boolean>((resolve) => {
      const helper = new Worker(URL.createObjectURL(new Blob([HELPER])));
      helper.onmessage = () => resolve(true);
      helper.onerror = () => resolve(false);
      helper.postMessage(null, [fromPage, this.#toHelper.port2]);
    }).catch(() => false);
  }

  /** Begins to watch for the interrupt of the request with this number. */
  async watch(number: number): Promise<void> {
    if (!this.#hasHelper) return;
    const port = this.#toHelper.port1;
    this.#address = await new Promise<string>((resolve) => {
      port.onmessage = ({ data }: MessageEvent<string>) => resolve(data);
      port.postMessage(number);
    });
    this.#isRequested = false;
    this.#lookedAt = performance.now();
  }

  readonly isRequested = (): boolean => {
    const isDue = performance.now() - this.#lookedAt > LOOK_EVERY_MS;
    if (this.#address && !this.#isRequested && isDue) {
      this.#isRequested = !canRead(this.#address);
      this.#lookedAt = performance.now();
    }
    return this.#isRequested;
  };
}

function canRead(address: string): boolean {
  const request = new XMLHttpRequest();
  try {
    request.open("GET", address, false);
    request.send();
    return true;
  } catch {
    return false;
  }
}
