module.exports = {
  preset: '@react-native/jest-preset',
  transform: { '\\.mjs$': 'babel-jest' },
  testTimeout: 120_000,
};
