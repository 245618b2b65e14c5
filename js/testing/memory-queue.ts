import { OutboxError } from '../errors';
import type { Binding, Message, QueueEvents, Result, ResultPage } from '../protocol';
import type { Headers, RequestDescriptor, RequestFilter, RequestRow, RequestState, UrlUpdate } from '../types';

/** A request as `mutate` handed it over, with the shared headers laid under its own. */
export type StoredRequest = RequestDescriptor & {
  id: string;
  key: string;
  vars: unknown;
  headers: Record<string, string>;
};

export type Ending = Result extends infer Each
  ? Each extends Result
    ? Pick<Each, Extract<keyof Each, 'kind' | 'response' | 'error' | 'parts'>>
    : never
  : never;

interface Entry {
  request: StoredRequest;
  row: RequestRow;
  eventId?: string;
}

interface Command {
  call: number;
  op: string;
  id: string;
  keys?: string[];
  counted?: string[];
  after: number;
  limit: number;
  eventIds: string[];
  headers?: Headers;
  origin?: string;
  defaults?: { headers?: Headers };
}

const isLive = ({ row }: Entry): boolean => !['completed', 'error', 'cancelled'].includes(row.state);

function mergeHeaders(...layers: (Headers | null | undefined)[]): Record<string, string> {
  const byName = new Map<string, [string, string]>();
  for (const [name, value] of layers.flatMap((layer) => Object.entries(layer ?? {}))) {
    if (value != null) byName.set(name.toLowerCase(), [name, String(value)]);
  }
  return Object.fromEntries(byName.values());
}

/**
 * Stands in for the native queue, behind the same protocol. It sends nothing and decides little: a test says how
 * each request ends. It uses no timers, so it works under Jest's fake ones.
 */
export class MemoryQueue {
  private readonly entries = new Map<string, Entry>();
  private journal: { position: number; result: Result }[] = [];
  private readonly paused = new Set<string | null>();
  private serial = 0;
  private onMessages: (messages: string) => void = () => undefined;

  connect(onMessages: (messages: string) => void): Binding {
    this.onMessages = onMessages;
    return {
      send: (json, payload) => {
        const command = JSON.parse(json) as Command;
        try {
          this.tell({ call: command.call, value: this.run(command, payload) ?? null });
        } catch (thrown) {
          const { code, message } = thrown as OutboxError;
          this.tell({ call: command.call, error: { code, message } });
        }
      },
      rows: (filter) => JSON.stringify({ value: this.rows(JSON.parse(filter) as RequestFilter) }),
    };
  }

  requests(): StoredRequest[] {
    return [...this.entries.values()].map(({ request }) => request);
  }

  /** Changes a request that has not ended. */
  update(id: string, state: RequestState, progress?: { bytesSent: number; totalBytes: number }): void {
    const entry = this.live(id);
    if (state !== entry.row.state) this.move(entry, state);
    if (!progress) return;
    Object.assign(entry.row, progress);
    this.emit('progress', { id, ...progress });
  }

  end(id: string, ending: Ending): void {
    const entry = this.live(id);
    const { row } = entry;
    if (ending.kind !== 'cancelled' && row.state !== 'running') row.attempts++;
    if (ending.kind === 'completed') row.bytesSent = row.totalBytes;
    if (ending.kind === 'error') {
      const { errorKind, message, response } = ending.error;
      row.lastError = { errorKind, message, httpCode: response?.status };
    }
    this.move(entry, ending.kind);
    entry.eventId = `event-${++this.serial}`;
    const meta = { id, key: row.key, at: row.updatedAt, attempts: row.attempts, deliveries: 0 };
    this.journal.push({
      position: this.serial,
      result: { ...meta, ...ending, eventId: entry.eventId, vars: row.vars },
    });
    this.emit('results', null);
  }

  /** Moves the results that are not acknowledged past every reader, so that they come again. */
  repeatResults(): void {
    for (const item of this.journal) item.position = ++this.serial;
    this.emit('results', null);
  }

  reset(): void {
    for (const id of [...this.entries.keys()]) this.remove(id);
    this.journal = [];
    this.paused.clear();
  }

  private run(command: Command, payload: string): unknown {
    const { id, keys } = command;
    const inScope = [...this.entries.values()].filter(({ row }) => keys?.includes(row.key) ?? true);
    switch (command.op) {
      case 'enqueue':
        return this.enqueue(JSON.parse(payload) as Partial<StoredRequest> & { key: string }, command.defaults?.headers);
      case 'results':
        return this.results(command);
      case 'acknowledge':
        return this.acknowledge(command.eventIds);
      case 'cancel':
        return this.cancel(id);
      case 'retry':
        return this.retry(this.find(id));
      case 'clear':
        return inScope.forEach(({ row }) => this.erase(row.id));
      case 'pause':
      case 'resume':
        return this.setPaused(keys ?? [null], command.op === 'pause');
      case 'updateHeaders':
        return inScope.forEach((entry) => this.updateHeaders(entry, command));
      case 'updateUrls':
        return this.updateUrls(this.find(id), JSON.parse(payload) as UrlUpdate);
      case 'takeDiagnostics':
        return [];
      default:
        return null;
    }
  }

  private enqueue(given: Partial<StoredRequest> & { key: string }, shared?: Headers): string {
    const { id = `request-${++this.serial}`, key, vars = null } = given;
    const headers = mergeHeaders(given.sharedHeaders === false ? {} : shared, given.headers);
    const row: RequestRow = { id, key, vars, state: 'queued', bytesSent: 0, totalBytes: 0, attempts: 0, updatedAt: 0 };
    const entry = { request: { ...given, id, vars, headers }, row };
    this.entries.set(id, entry);
    this.requeue(entry);
    return id;
  }

  private results({ after, limit, keys, counted }: Command): ResultPage {
    const page = this.journal.filter(
      ({ position, result }) => position > after && (keys?.includes(result.key) ?? true),
    );
    page.splice(limit);
    for (const { result } of page) if (counted?.includes(result.key) ?? true) result.deliveries++;
    return { results: page.map(({ result }) => result), positions: page.map(({ position }) => position) };
  }

  private acknowledge(eventIds: string[]): void {
    this.journal = this.journal.filter(({ result }) => !eventIds.includes(result.eventId));
    for (const { row, eventId = '' } of [...this.entries.values()]) {
      if (eventIds.includes(eventId) && ['completed', 'cancelled'].includes(row.state)) this.remove(row.id);
    }
  }

  private cancel(id: string): void {
    const entry = this.entries.get(id);
    if (entry && isLive(entry)) this.end(id, { kind: 'cancelled' });
    else this.erase(id);
  }

  private retry(entry: Entry): void {
    if (['error', 'cancelled', 'awaiting-auth'].includes(entry.row.state)) this.requeue(entry);
  }

  private setPaused(keys: (string | null)[], paused: boolean): void {
    for (const key of keys) this.paused[paused ? 'add' : 'delete'](key);
    for (const entry of [...this.entries.values()].filter(isLive)) {
      if (this.isPaused(entry) !== (entry.row.state === 'paused')) this.requeue(entry);
    }
  }

  private updateHeaders(entry: Entry, { headers, origin }: Command): void {
    const { request } = entry;
    const elsewhere = origin !== undefined && !`${request.url ?? request.parts?.[0]?.url}/`.startsWith(`${origin}/`);
    if (request.sharedHeaders === false || elsewhere) return;
    entry.request = { ...request, headers: mergeHeaders(request.headers, headers) };
    if (entry.row.state === 'awaiting-auth') this.requeue(entry);
  }

  private updateUrls(entry: Entry, update: UrlUpdate): void {
    const { request } = entry;
    const fresh = update.parts?.map((part) => (typeof part === 'string' ? { url: part, range: undefined } : part));
    const parts = request.parts?.map((part, index) => {
      const own = fresh?.find(({ range }, at) => (range ? range.start === part.range.start : at === index));
      return { ...part, ...own, range: part.range };
    });
    const complete = request.complete && { ...request.complete, ...update.complete };
    entry.request = { ...request, url: update.url ?? request.url, parts, complete };
    if (entry.row.state === 'awaiting-auth') this.requeue(entry);
  }

  private rows({ id, key, state, limit }: RequestFilter): RequestRow[] {
    const states = [state ?? []].flat();
    return [...this.entries.values()]
      .map(({ row }) => row)
      .filter((row) => row.id === (id ?? row.id) && row.key === (key ?? row.key))
      .filter((row) => states.length === 0 || states.includes(row.state))
      .slice(0, limit);
  }

  private find(id: string): Entry {
    const entry = this.entries.get(id);
    if (!entry) throw new OutboxError('E_INVALID', `id: no request has the id "${id}"`);
    return entry;
  }

  private live(id: string): Entry {
    const entry = this.find(id);
    if (!isLive(entry)) throw new OutboxError('E_INVALID', `id: "${id}" has already ended as ${entry.row.state}`);
    return entry;
  }

  private isPaused({ row }: Entry): boolean {
    return this.paused.has(null) || this.paused.has(row.key);
  }

  private requeue(entry: Entry): void {
    this.move(entry, this.isPaused(entry) ? 'paused' : 'queued');
  }

  private move({ row }: Entry, state: RequestState): void {
    if (state === 'running') row.attempts++;
    this.emit('state', Object.assign(row, { state, updatedAt: Date.now() }));
  }

  private erase(id: string): void {
    this.journal = this.journal.filter(({ result }) => result.id !== id);
    this.remove(id);
  }

  private remove(id: string): void {
    if (this.entries.delete(id)) this.emit('removed', id);
  }

  private emit<Name extends keyof QueueEvents>(event: Name, value: QueueEvents[Name]): void {
    this.tell({ event, value });
  }

  private tell(message: Message): void {
    const json = JSON.stringify([message]);
    void Promise.resolve().then(() => this.onMessages(json));
  }
}
