// The host has no native modules but Outbox, so the bundle leaves out React Native's start-up code and components.
const config = require('@react-native/metro-config').getDefaultConfig(__dirname);

config.serializer.getModulesRunBeforeMainModule = () => [];
config.serializer.getPolyfills = () => [];
config.resolver.resolveRequest = (context, name, platform) =>
  context.resolveRequest(context, name === 'react-native' ? `${__dirname}/host-react-native.js` : name, platform);
module.exports = config;
