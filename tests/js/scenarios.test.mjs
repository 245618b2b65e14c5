// Each scenario of example/self-test on each host, with real HTTP, on a queue of its own.
import { test } from 'node:test';

import { obstacle } from '../../example/self-test/needs.mjs';
import { withRun } from '../../example/self-test/remote.mjs';
import scenarios from '../../example/self-test/scenarios/index.mjs';
import { App, HERMES, NODE, SANITIZED } from './support/app.mjs';
import { startExampleServer, temporaryFolder } from './support/world.mjs';

async function play(t, host, server, { name, run: steps }) {
  const folder = temporaryFolder(t);
  await withRun({ fetch, server }, name, async (run) => {
    let app = new App(t, host, folder, server);
    for (const [index, step] of [steps].flat().entries()) {
      if (typeof step === 'function') {
        await app.do('step', { name, index, run });
      } else if (step.startsWith('reload')) {
        app.reload(step);
      } else {
        await app[step]();
        app = new App(t, host, folder, server);
      }
    }
  });
}

for (const host of [HERMES, NODE, SANITIZED]) {
  test(host.name, { concurrency: 2 }, async (t) => {
    const { url } = await startExampleServer(t);
    // Only Node may leave one out, so a scenario cannot go unrun for a need that is misspelt.
    const chosen = scenarios.filter((scenario) => host !== NODE || !obstacle(scenario, host.offers));
    await Promise.all(
      chosen.map((scenario) => t.test(scenario.name, { timeout: 240_000 }, (own) => play(own, host, url, scenario))),
    );
  });
}
