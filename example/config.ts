// Expo puts these variables into the bundle.

/** server.mjs. An Android device or emulator reaches the default after `adb reverse tcp:8787 tcp:8787`. */
export const SERVER: string = process.env.EXPO_PUBLIC_SERVER ?? 'http://localhost:8787';

/** For a build that nobody taps. */
export const SELF_TEST_AT_LAUNCH: boolean = process.env.EXPO_PUBLIC_SELF_TEST === '1';
