import { useState, type ReactElement } from 'react';
import { Button, StyleSheet, View } from 'react-native';

import { SELF_TEST_AT_LAUNCH } from './config';
import { SelfTestScreen } from './SelfTestScreen';
import { UploadsScreen } from './UploadsScreen';

export default function App(): ReactElement {
  const [testing, setTesting] = useState(SELF_TEST_AT_LAUNCH);
  return (
    <View style={styles.screen}>
      {testing ? (
        <SelfTestScreen onBack={() => setTesting(false)} />
      ) : (
        <>
          <UploadsScreen />
          <Button title="Erase the queue and run the self-test" onPress={() => setTesting(true)} />
        </>
      )}
    </View>
  );
}

const styles = StyleSheet.create({
  screen: { flex: 1, paddingHorizontal: 16, paddingVertical: 64, backgroundColor: 'white' },
});
