exports.TurboModuleRegistry = require('react-native/Libraries/TurboModule/TurboModuleRegistry');
