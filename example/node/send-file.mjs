// node send-file.mjs URL FILE. If it is killed, a run with no arguments finishes the job.
import { createUploadClient } from 'react-native-outbox';

const outbox = createUploadClient({ directory: '.outbox' });
const upload = outbox.define({
  key: 'file',
  request: ({ url, file }) => ({ url, file, method: 'PUT' }),
  onSuccess: (response, { file }) => console.log(`delivered ${file}: ${response.status}`),
  onError: (error, { file }) => console.error(`failed ${file}: ${error.message}`),
});
outbox.configure();
if (process.argv.length > 2) await upload.mutate({ url: process.argv[2], file: process.argv[3] });
