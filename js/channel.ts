import { OutboxError } from './errors';
import { toJson } from './json';
import type { Answer, Binding, Connect, Message, QueueEvents } from './protocol';
import type { RequestFilter, RequestRow, Subscription } from './types';

type EventName = keyof QueueEvents;
type Listener = (value: never) => void;

interface Caller {
  resolve(value: unknown): void;
  reject(error: OutboxError): void;
}

const closedError = (): OutboxError => new OutboxError('E_CLOSED', 'the client is closed');

/** Turns a session's messages into promises and listeners. It connects at its first use. */
export class Channel {
  private binding: Binding | undefined;
  private closed = false;
  private lastCall = 0;
  private readonly callers = new Map<number, Caller>();
  private readonly listeners = new Map<EventName, Set<Listener>>();
  private queueIdle = true;
  private keptAlive = false;
  private onAllAnswered: (() => void) | undefined;

  constructor(private readonly connect: Connect) {}

  open(): Binding {
    if (this.closed) throw closedError();
    if (!this.binding) {
      this.binding = this.connect((messages) => this.receive(messages));
      if (this.binding.keepAlive) this.followOutlook();
    }
    return this.binding;
  }

  /** The queue has the command when this returns, so calls take effect in order. It never throws. */
  call<Value>(op: string, fields?: object, payload = ''): Promise<Value> {
    return new Promise((resolve, reject) => {
      const binding = this.open();
      const call = ++this.lastCall;
      binding.send(toJson({ call, op, ...fields }), payload);
      this.callers.set(call, { resolve, reject });
      this.updateKeepAlive();
    });
  }

  rows(filter: RequestFilter): RequestRow[] {
    const answer = JSON.parse(this.open().rows(toJson(filter))) as Answer;
    if ('error' in answer) throw new OutboxError(answer.error.code, answer.error.message);
    return answer.value as RequestRow[];
  }

  /** The listener must not throw. The queue builds only the events that have one. */
  on<Name extends EventName>(name: Name, listener: (value: QueueEvents[Name]) => void): Subscription {
    this.open();
    const listeners = this.listeners.get(name) ?? new Set();
    this.listeners.set(name, listeners.add(listener));
    if (listeners.size === 1) this.subscribe();
    return {
      remove: () => {
        if (!listeners.delete(listener) || listeners.size > 0) return;
        this.listeners.delete(name);
        this.subscribe();
      },
    };
  }

  hasListeners(name: EventName): boolean {
    return this.listeners.has(name);
  }

  emit(name: EventName, value: unknown): void {
    const listeners = this.listeners.get(name);
    if (!listeners) return;
    // A copy, since a listener may add or remove others.
    for (const listener of [...listeners]) if (listeners.has(listener)) listener(value as never);
  }

  /** The calls already made are answered first. */
  async close(): Promise<void> {
    const binding = this.binding;
    this.closed = true;
    this.listeners.clear();
    if (this.callers.size > 0) await new Promise<void>((resolve) => (this.onAllAnswered = resolve));
    this.binding = undefined;
    binding?.close?.();
  }

  private subscribe(): void {
    const events = [...this.listeners.keys()].filter((name) => name !== 'notification');
    // It fails only if the queue is closed or cannot be opened, which every other call reports.
    this.call('subscribe', { events }).catch(() => undefined);
  }

  private receive(messages: string): void {
    for (const message of JSON.parse(messages) as Message[]) {
      if ('event' in message) {
        this.emit(message.event, message.value);
        continue;
      }
      const caller = this.callers.get(message.call);
      this.callers.delete(message.call);
      if ('error' in message) caller?.reject(new OutboxError(message.error.code, message.error.message));
      else caller?.resolve(message.value);
    }
    this.updateKeepAlive();
    if (this.callers.size === 0) this.onAllAnswered?.();
  }

  /** Keeps the host alive for as long as the queue can move without the user. */
  private followOutlook(): void {
    let changes = 0;
    const take = ({ idle }: QueueEvents['outlook']): void => {
      changes++;
      this.queueIdle = idle;
      // The news of the last result comes after this. A call that waits for it keeps the host alive so long.
      if (idle) this.call('caughtUp').catch(() => undefined);
      this.updateKeepAlive();
    };
    this.on('outlook', take);
    this.call<QueueEvents['outlook']>('outlook').then(
      (first) => changes === 0 && take(first),
      () => undefined,
    );
  }

  private updateKeepAlive(): void {
    const wanted = this.callers.size > 0 || !this.queueIdle;
    if (wanted !== this.keptAlive) this.binding?.keepAlive?.(wanted);
    this.keptAlive = wanted;
  }
}
