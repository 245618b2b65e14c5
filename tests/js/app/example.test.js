// Runs in an app that has the tarball and the example, under React Native's own Jest preset.
import { Button, Text } from 'react-native';
import { testQueue } from 'react-native-outbox/testing';
import { act, create } from 'react-test-renderer';

import App from './App';

// Plain components in place of React Native's, which take Jest 20 seconds to transform.
jest.mock('react-native', () => ({
  ...Object.fromEntries(['Button', 'Text', 'View'].map((name) => [name, name])),
  FlatList: ({ data, renderItem, ListEmptyComponent }) =>
    data[0] ? renderItem({ item: data[0] }) : ListEmptyComponent,
  StyleSheet: { create: (styles) => styles },
  TurboModuleRegistry: { get: () => null },
}));
jest.mock('react-native-outbox', () => require('react-native-outbox/testing'));

test("the example's screen follows an upload from Add to its end", async () => {
  jest.useFakeTimers();
  const log = jest.spyOn(console, 'log').mockImplementation();
  globalThis.fetch = async () => ({ json: async () => ({ token: 'fresh' }) });
  const { root } = await act(async () => create(<App />));
  const shown = () =>
    root
      .findAllByType(Text)
      .map((text) => text.props.children)
      .join('\n');
  const press = (title) =>
    act(async () =>
      root
        .findAllByType(Button)
        .find(({ props }) => props.title === title)
        .props.onPress(),
    );

  await press('Add');
  const [{ id }] = testQueue.requests();
  expect(shown()).toContain('queued, 0%');
  await act(() => testQueue.park(id));
  expect(shown()).toContain('awaiting-auth');
  await press('New token');
  expect(testQueue.requests()[0].headers).toEqual({ Authorization: 'Bearer fresh' });
  await act(() => testQueue.progress(id, 1, 4));
  expect(shown()).toContain('running, 25%');
  await press('Pause');
  expect(shown()).toContain('paused');
  await press('Resume');
  await act(() => testQueue.settle(id, { json: { bytes: 4 } }));
  expect(log).toHaveBeenCalledWith(expect.stringContaining('4 bytes arrived'));
  expect(shown()).toContain('Nothing is waiting.');

  await press('Add');
  await press('Cancel');
  expect(shown()).toContain('Nothing is waiting.');
});

test('without the mock, the package imports, and its first use says what to do', async () => {
  const real = jest.requireActual('react-native-outbox').default;
  const message = expect.stringContaining('react-native-outbox/testing');
  await expect(real.pause()).rejects.toMatchObject({ code: 'E_UNAVAILABLE', message });
});
