// One suite for both bindings, with real HTTP: the addon in Node, and the TurboModule under a Metro bundle.
import { describe, test } from 'node:test';
import path from 'node:path';

import controls from './scenarios/controls.mjs';
import delivery from './scenarios/delivery.mjs';
import requests from './scenarios/requests.mjs';
import { App, HOSTS, serve, temporaryFolder } from './support/world.mjs';

for (const [binding, command] of Object.entries(HOSTS)) {
  describe(binding, { concurrency: 2 }, () => {
    const scenario = (name, body) =>
      test(name, async (t) => {
        const folder = temporaryFolder(t);
        const directory = path.join(folder, 'queue');
        const server = await serve(t);
        const launch = () => new App(t, command, directory);
        /** An app that is configured, and has the key "send". */
        const start = async () => {
          const app = launch();
          await app.do(({ define, configure }) => void (define('send'), configure()));
          return app;
        };
        await body({ folder, directory, server, url: server.url, launch, start });
      });
    for (const group of [requests, delivery, controls]) group(scenario, { phone: binding === 'React Native' });
  });
}
