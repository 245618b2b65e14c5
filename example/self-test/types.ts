import type * as Library from 'react-native-outbox';

/** What a scenario may need, and not every device has. needs.mjs explains each. */
export type Need = 'restart' | 'appQueue' | 'playedShell' | 'slots';

/** What happens to the app between two steps. After 'reload-late' the native module outlives its runtime. */
export type Restart = 'kill' | 'quit' | 'reload' | 'reload-late';

/** Runs in the app. It gets what world.mjs makes. */
export type Step = (world: ReturnType<typeof import('./world.mjs').createWorld>) => Promise<void>;

/** A request from the queue, in the server. Its `url` is what follows the world's. */
export interface Arrival {
  method: string;
  url: string;
  headers: Record<string, string>;
  body: Uint8Array;
}

export interface Answer {
  status?: number;
  headers?: Record<string, string | number>;
  body?: string | Uint8Array;
}

export interface Scenario {
  name: string;
  needs?: Need[];
  /** Runs in the server. `requests` ends with this one, and `url` is the world's. The default is an empty 200. */
  answer?: (request: Arrival, requests: Arrival[], url: string) => Answer | Promise<Answer>;
  /** The server reads no body until `server.release()`. */
  holdsBodies?: boolean;
  /** One step, or several with a restart between each two. */
  run: Step | (Step | Restart)[];
}

/** What the scenarios need of the place where they run: phone.ts, or the suite's tests/js/support/agent.mjs. */
export interface Device {
  name: string;
  library: typeof Library;
  /** The origin of server.mjs. */
  server: string;
  offers: Need[];
  fetch(url: string, init: { method: string; body?: string }): Promise<{ ok: boolean; json(): Promise<unknown> }>;
  sleep(ms: number): Promise<void>;
  /** Resolves to the `file:` URL of a new file with this name. */
  download(url: string, name: string): Promise<string>;
  exists(fileUrl: string): Promise<boolean>;
  /** Whether any file of the queue has this text. A phone does not show them. */
  queueHolds?(text: string): Promise<boolean>;
  /** With 'playedShell': what `configure` has given to the shell. */
  shellOptions?(): Promise<unknown[]>;
}

export interface Verdict {
  name: string;
  outcome: 'passed' | 'failed' | 'skipped';
  /** Why it failed, or was skipped. */
  reason?: string;
}
