import { File, Paths } from 'expo-file-system';
import { Platform } from 'react-native';
import * as library from 'react-native-outbox';

import { SERVER } from '../config';
import type { Device } from './types';

export const phone: Device = {
  name: `${Platform.OS} ${Platform.Version}`,
  library,
  server: SERVER,
  offers: Platform.OS === 'ios' ? ['appQueue'] : ['appQueue', 'slots'],
  fetch: (url, init) => fetch(url, init),
  sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
  download: async (url, name) =>
    (await File.downloadFileAsync(url, new File(Paths.cache, name), { idempotent: true })).uri,
  exists: (fileUrl) => Promise.resolve(new File(fileUrl).exists),
};
