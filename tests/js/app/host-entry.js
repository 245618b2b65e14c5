require('./agent')(require('react-native-outbox'));
