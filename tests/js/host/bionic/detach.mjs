// node detach.mjs FROM TO: copies a 64-bit library of Android's, less its demand for the system's libraries and their
// symbol versions. It then takes its symbols from glibc and bionic.c.
import fs from 'node:fs';

const SYSTEM_LIBRARIES = ['libandroid.so', 'libc.so', 'libdl.so', 'libm.so'];
const PT_DYNAMIC = 2;
const DT_NEEDED = 1n;
const DT_STRTAB = 5n;
/** DT_VERSYM, DT_VERNEED and DT_VERNEEDNUM. */
const VERSION_TAGS = [0x6ffffff0n, 0x6ffffffen, 0x6fffffffn];

const [from, to] = process.argv.slice(2);
const elf = fs.readFileSync(from);

/** @param {number} start @param {number} count @param {number} size */
const table = (start, count, size) =>
  Array.from({ length: count }, (_, i) => elf.subarray(start + i * size, start + (i + 1) * size));

const segments = table(Number(elf.readBigUInt64LE(0x20)), elf.readUInt16LE(0x38), elf.readUInt16LE(0x36));
const dynamic = segments.find((header) => header.readUInt32LE(0) === PT_DYNAMIC);
const [start, size] = [0x08, 0x20].map((field) => Number(dynamic.readBigUInt64LE(field)));
const entries = table(start, size / 16, 16).map((bytes) => ({
  bytes,
  tag: bytes.readBigUInt64LE(0),
  value: Number(bytes.readBigUInt64LE(8)),
}));

// The names are in the first segment, where an address is also an offset in the file.
const names = elf.subarray(entries.find(({ tag }) => tag === DT_STRTAB).value);
/** @param {number} offset */
const nameAt = (offset) => names.toString('latin1', offset, names.indexOf(0, offset));

const kept = entries
  .filter(({ tag }) => !VERSION_TAGS.includes(tag))
  .filter(({ tag, value }) => tag !== DT_NEEDED || !SYSTEM_LIBRARIES.includes(nameAt(value)))
  .map(({ bytes }) => bytes);
// The zeros that fill it up are DT_NULL.
Buffer.concat(kept, size).copy(elf, start);
fs.writeFileSync(to, elf);
