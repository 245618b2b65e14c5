// Takes the place of the template's screen, so that the package is in the bundle.
import Outbox from 'react-native-outbox';

Outbox.configure({});

export default function App() {
  return null;
}
