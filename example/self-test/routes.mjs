// The self-test's part of server.mjs, below /self-test/.
//
//   POST   start, report             the app begins, and gives its verdicts
//   GET    samples/SIZE              noise, the same for each size; /description has its hash
//   POST   runs                      starts a run of the scenario `name`, and gives its id
//   *      runs/ID/target...         what the queue sends, for the scenario's `answer`
//   GET    runs/ID/requests, started what has arrived, and how many have begun to
//   POST   runs/ID/release           lets held bodies in
//   DELETE runs/ID
/** @import { IncomingMessage, ServerResponse } from 'node:http' */
/** @import { Answer, Arrival, Scenario, Verdict } from './types' */
import { createHash, randomUUID } from 'node:crypto';
import { buffer, json } from 'node:stream/consumers';

import { summary } from './runner.mjs';
import scenarios from './scenarios/index.mjs';

const LONGEST_TEXT = 4096;

/** @param {unknown} value @returns {Answer} */
const asJson = (value, status = 200) => ({ status, body: JSON.stringify(value ?? null) });

/** @param {Buffer} bytes */
const describeBytes = (bytes) => ({
  size: bytes.length,
  sha256: createHash('sha256').update(bytes).digest('hex'),
  ...(bytes.length <= LONGEST_TEXT && { text: bytes.toString(), hex: bytes.toString('hex') }),
});

/** @param {Arrival} arrival */
async function describeForm({ headers, body }) {
  const fields = await new Response(body, { headers }).formData();
  const described = Array.from(fields, async ([name, value]) => [
    name,
    typeof value === 'string' ? value : { name: value.name, ...describeBytes(Buffer.from(await value.arrayBuffer())) },
  ]);
  return Object.fromEntries(await Promise.all(described));
}

/** @param {Arrival} arrival */
async function describe(arrival) {
  const { body, ...head } = arrival;
  const isForm = head.headers['content-type']?.startsWith('multipart/form-data');
  return { ...head, ...describeBytes(Buffer.from(body)), form: isForm ? await describeForm(arrival) : undefined };
}

/** The server's side of one scenario. */
class Run {
  /** @type {Arrival[]} */
  requests = [];
  started = 0;
  release = () => {};

  /** @param {Scenario} scenario @param {string} url */
  constructor(scenario, url) {
    this.scenario = scenario;
    this.url = url;
    /** @type {Promise<void> | undefined} */
    this.released = scenario.holdsBodies ? new Promise((resolve) => (this.release = resolve)) : undefined;
  }

  /** @param {IncomingMessage} request @param {string} url @returns {Promise<Answer>} */
  async take(request, url) {
    this.started++;
    await this.released;
    const headers = /** @type {Record<string, string>} */ (request.headers);
    const arrival = { method: request.method ?? '', url, headers, body: await buffer(request) };
    this.requests.push(arrival);
    return this.scenario.answer?.(arrival, this.requests, this.url) ?? {};
  }
}

/** @type {Map<string, Run>} */
const runs = new Map();

/** @param {IncomingMessage} request */
async function startRun(request) {
  const { name } = /** @type {{name: string}} */ (await json(request));
  const scenario = scenarios.find((each) => each.name === name);
  if (!scenario) return asJson('this server has no such scenario; start it again after adding one', 404);
  const id = randomUUID().slice(0, 8);
  runs.set(id, new Run(scenario, `http://${request.headers.host}/self-test/runs/${id}/target`));
  return asJson(id);
}

/** @param {IncomingMessage} request @param {string} id @param {string} rest */
async function serveRun(request, id, rest) {
  const run = runs.get(id);
  if (!run) return asJson('there is no such run', 404);
  if (rest.startsWith('/target')) return run.take(request, rest.slice('/target'.length) || '/');
  if (rest === '/requests') return asJson(await Promise.all(run.requests.map(describe)));
  if (rest === '/started') return asJson(run.started);
  if (rest === '/release') return asJson(run.release());
  return request.method === 'DELETE' ? asJson(runs.delete(id)) : asJson('there is no such path', 404);
}

/** @param {Verdict[]} verdicts @returns {boolean} Whether the self-test passed. */
function printReport(verdicts) {
  for (const { name, outcome, reason } of verdicts) console.log(`${outcome}: ${name}${reason ? `. ${reason}` : ''}`);
  console.log(summary(verdicts));
  const outcomes = verdicts.map(({ outcome }) => outcome);
  return outcomes.includes('passed') && !outcomes.includes('failed');
}

/**
 * @param {IncomingMessage} request
 * @param {(passed: boolean) => void} onReport
 * @returns {Promise<Answer>}
 */
async function route(request, onReport) {
  const path = (request.url ?? '').slice('/self-test/'.length);
  const [, id, rest = ''] = /^runs\/([^/]+)(.*)/.exec(path) ?? [];
  if (id) return serveRun(request, id, rest);
  if (path === 'runs') return startRun(request);

  const [, size, described] = /^samples\/(\d{1,8})(\/description)?$/.exec(path) ?? [];
  if (size) {
    const noise = createHash('shake256', { outputLength: Number(size) })
      .update(size)
      .digest();
    return described ? asJson(describeBytes(noise)) : { body: noise };
  }

  if (path === 'start') console.log(`Self-test on ${/** @type {{device: string}} */ (await json(request)).device}`);
  else if (path === 'report') onReport(printReport(/** @type {Verdict[]} */ (await json(request))));
  else return asJson('there is no such path', 404);
  return asJson(null);
}

/**
 * @param {IncomingMessage} request
 * @param {ServerResponse} response
 * @param {(passed: boolean) => void} onReport Called once the app has its answer to a report.
 */
export async function serveSelfTest(request, response, onReport) {
  const afterAnswer = (/** @type {boolean} */ passed) => response.on('close', () => onReport(passed));
  const answer = await route(request, afterAnswer).catch((error) => asJson(String(error), 400));
  // A phone's HTTP cache must not answer in the server's place.
  response.writeHead(answer.status ?? 200, { 'cache-control': 'no-store', ...answer.headers }).end(answer.body);
}
