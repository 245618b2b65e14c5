// An ES module that imports CommonJS gets the whole module as its default. This gives it the client.
import outbox from './node.js';

export * from './common.js';
export { createUploadClient, useRequests } from './node.js';
export default outbox.default;
