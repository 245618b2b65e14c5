// node bench/node.mjs URL: measures the npm package, and prints JSON. URL must answer a POST with 2xx.
// It installs the package, optimised, and the baseline under build/bench-node. The first run compiles both.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const ROUNDS = 5;
const BASELINE = ['plainjob@0.0.14', 'better-sqlite3@12.11.1'];

const root = fileURLToPath(new URL('..', import.meta.url));
const project = path.join(root, 'build/bench-node');

/** @param {string} cwd @param {string[]} args */
const npm = (cwd, ...args) =>
  execFileSync('npm', [...args, '--loglevel=error'], { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });

function install() {
  fs.mkdirSync(project, { recursive: true });
  if (!fs.existsSync(path.join(root, 'node_modules'))) npm(root, 'ci');
  const tarball = npm(root, 'pack', '--foreground-scripts=false', '--pack-destination', project).trim();
  if (!fs.existsSync(path.join(project, 'package.json'))) fs.writeFileSync(path.join(project, 'package.json'), '{}');
  npm(project, 'install', '--prefer-offline', `./${tarball}`, ...BASELINE);
  fs.copyFileSync(path.join(root, 'bench/node-round.mjs'), path.join(project, 'round.mjs'));
}

/** @param {string} name @param {string} url @returns {number} Requests a second. */
function round(name, url) {
  const folder = fs.mkdtempSync(path.join(project, 'queue-'));
  try {
    return Number(execFileSync(process.execPath, ['round.mjs', name, folder, url], { cwd: project, encoding: 'utf8' }));
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

const [url] = process.argv.slice(2);
if (!url) {
  console.error('usage: node bench/node.mjs URL');
  process.exit(2);
}
install();

// They take turns, so that a busy spell of the machine falls on all alike.
const names = ['mutate', 'outbox', 'plainjob'];
const rounds = Array.from({ length: ROUNDS }, () => names.map((name) => round(name, url)));
const [mutate, outbox, plainjob] = names.map((_, index) =>
  Math.round(rounds.map((rates) => rates[index]).sort((a, b) => a - b)[ROUNDS >> 1]),
);
console.log(
  JSON.stringify({
    mutatePerSecond: mutate,
    outboxPerSecond: outbox,
    plainjobPerSecond: plainjob,
    ratio: Number((outbox / plainjob).toFixed(2)),
  }),
);
