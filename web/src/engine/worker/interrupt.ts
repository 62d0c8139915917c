// Lets the page interrupt a worker that is too busy to take a message.
//
// Shared memory needs headers that a static host cannot send. So the signal is a blob's address:
// the busy worker tries to read it now and then, and a helper revokes it when the page asks.

const HELPER = `
  let current, wanted;
  const act = () => current && current.number === wanted && URL.revokeObjectURL(current.address);
  onmessage = ({ ports: [fromPage, fromWorker] }) => {
    fromPage.onmessage = ({ data }) => act((wanted = data));
    fromWorker.onmessage = ({ data }) => act((current = data));
    postMessage(null);
  };`;
const LOOK_EVERY_MS = 100;

export class Interrupt {
  readonly #toHelper = new MessageChannel();
  #address: string | null = null;
  #lookedAt = 0;
  #isRequested = false;

  /** A helper starts only while its parent is idle. Without one, the page ends the whole worker. */
  start(fromPage: MessagePort): Promise<unknown> {
    return new Promise((resolve) => {
      const helper = new Worker(URL.createObjectURL(new Blob([HELPER])));
      helper.onmessage = helper.onerror = resolve;
      helper.postMessage(null, [fromPage, this.#toHelper.port2]);
    }).catch(() => null);
  }

  /** Begins to watch for the interrupt of the request with this number. */
  watch(number: number): void {
    if (this.#address) URL.revokeObjectURL(this.#address);
    this.#address = URL.createObjectURL(new Blob());
    this.#isRequested = false;
    this.#lookedAt = performance.now();
    this.#toHelper.port1.postMessage({ number, address: this.#address });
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
