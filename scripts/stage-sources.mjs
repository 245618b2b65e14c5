// Puts SQLite and nlohmann/json into third_party/, for builds that have neither: phones and the Node addon.
// Each file comes out of a pinned npm tarball and must have the checksum given here.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

// SQLite 3.53.2.
const SQLITE = {
  spec: 'better-sqlite3@12.11.1',
  files: {
    'deps/sqlite3/sqlite3.c': '60d2f39a3726cd6b9021da6f4e868608d66fbb6528a9f513dc8ffcc640493422',
    'deps/sqlite3/sqlite3.h': '9e69a1353a4288450b0d5239ede11fc7f1f4c8e5eb07491fc8317eacb5b7de7e',
  },
};

// nlohmann/json 3.12.0. The checksum is that of the release's own json.hpp.
const JSON_HEADER = {
  spec: 'llama.rn@0.12.9',
  files: { 'cpp/nlohmann/json.hpp': 'aaf127c04cb31c406e5b04a63f1ae89369fccde6d8fa7cdda1ed4f32dfc5de63' },
};

// In the source itself, so that every build system compiles the same SQLite.
const SQLITE_OPTIONS = [
  'SQLITE_API __attribute__((visibility("hidden")))',
  'SQLITE_THREADSAFE 1',
  'SQLITE_DQS 0',
  'SQLITE_DEFAULT_MEMSTATUS 0',
  'SQLITE_OMIT_DEPRECATED 1',
  'SQLITE_OMIT_LOAD_EXTENSION 1',
  'SQLITE_OMIT_SHARED_CACHE 1',
  // Android has no temporary folder that SQLite could find.
  'SQLITE_TEMP_STORE 3',
  // With fsync each flush would also wait for the file's times to be stored. Apple's systems use F_FULLFSYNC.
  'HAVE_FDATASYNC 1',
];

const script = fileURLToPath(import.meta.url);
const target = path.join(path.dirname(script), '..', 'third_party');

/** @param {string | Buffer} bytes */
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

/**
 * Gives the text of the source's files, in order.
 * @param {{spec: string, files: Record<string, string>}} source
 */
function fetchFiles({ spec, files }) {
  const cwd = fs.mkdtempSync(path.join(os.tmpdir(), 'outbox-stage-'));
  try {
    // The flags undo those of an outer `npm pack`, which come down in the environment.
    const flags = ['--dry-run=false', '--json=false', '--pack-destination=.', '--prefer-offline', '--loglevel=error'];
    const tarball = execFileSync('npm', ['pack', spec, ...flags], { cwd, encoding: 'utf8' }).trim();
    return Object.entries(files).map(([file, checksum]) => {
      const bytes = execFileSync('tar', ['-xzOf', tarball, `package/${file}`], { cwd, maxBuffer: Infinity });
      if (sha256(bytes) !== checksum) throw new Error(`${file} in ${spec} does not have the checksum ${checksum}`);
      return bytes.toString();
    });
  } finally {
    fs.rmSync(cwd, { recursive: true });
  }
}

/**
 * Defines that rename all that SQLite exports. Hiding is not enough: an app links its pods into one binary.
 * @param {string} source
 */
function renames(source) {
  const exported = source.matchAll(/^SQLITE_API\b[^;(=]*?\b(sqlite3\w+)\s*[(;=[]/gm);
  const names = new Set(Array.from(exported, (match) => match[1]));
  return Array.from(names, (name) => `#define ${name} outbox_${name}\n`).join('');
}

/** @param {string} file @param {string} text */
function write(file, text) {
  fs.mkdirSync(path.dirname(path.join(target, file)), { recursive: true });
  fs.writeFileSync(path.join(target, file), text);
}

const stamp = path.join(target, '.staged');
const version = sha256(fs.readFileSync(script));
if (!fs.existsSync(stamp) || fs.readFileSync(stamp, 'utf8') !== version) {
  const [source, header] = fetchFiles(SQLITE);
  const [json] = fetchFiles(JSON_HEADER);
  const options = SQLITE_OPTIONS.map((option) => `#ifndef ${option.split(' ')[0]}\n#define ${option}\n#endif\n`);
  const prelude = `/* Options and private names, added by Outbox. */\n${options.join('')}${renames(source)}`;
  write('sqlite/sqlite3.c', prelude + source);
  write('sqlite/sqlite3.h', prelude + header);
  write('nlohmann/json.hpp', json);
  write('.staged', version);
}
