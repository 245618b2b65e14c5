import { useEffect, useState, type ReactElement } from 'react';
import { Button, ScrollView, StyleSheet, Text, View } from 'react-native';

import { phone } from './self-test/phone';
import { runSelfTest, summary } from './self-test/runner.mjs';
import scenarios from './self-test/scenarios/index.mjs';
import type { Verdict } from './self-test/types';

const COLOURS = { passed: 'darkgreen', failed: 'firebrick', skipped: 'dimgray' };

/** Runs the self-test once, as it appears. It cannot be left before the end, since a run has the queue to itself. */
export function SelfTestScreen({ onBack }: { onBack: () => void }): ReactElement {
  const [verdicts, setVerdicts] = useState<Verdict[]>([]);
  const [ending, setEnding] = useState<string>();
  useEffect(() => {
    runSelfTest(phone, scenarios, setVerdicts).then(
      () => setEnding('Done'),
      (error: unknown) => setEnding(`Stopped. Is server.mjs at ${phone.server}? ${String(error)}`),
    );
  }, []);

  const running = ending === undefined ? scenarios[verdicts.length] : undefined;
  return (
    <View style={styles.screen}>
      <Text style={styles.heading}>{ending ?? 'Running. Keep the app open'}</Text>
      <Text style={styles.heading}>{summary(verdicts)}</Text>
      <ScrollView contentContainerStyle={styles.list}>
        {verdicts.map(({ name, outcome, reason }) => (
          <View key={name}>
            <Text style={{ color: COLOURS[outcome] }}>{`${outcome}: ${name}`}</Text>
            {reason !== undefined && (
              <Text selectable style={styles.reason}>
                {reason}
              </Text>
            )}
          </View>
        ))}
        {running && <Text>{`running: ${running.name}`}</Text>}
      </ScrollView>
      <Button title="Back" disabled={ending === undefined} onPress={onBack} />
    </View>
  );
}

const styles = StyleSheet.create({
  screen: { flex: 1, gap: 8 },
  heading: { fontWeight: 'bold' },
  list: { gap: 8 },
  reason: { color: 'dimgray', fontSize: 12 },
});
