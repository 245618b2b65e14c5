// The host has no native modules but Outbox, so the bundle leaves out React Native's start-up code.
const config = require('@react-native/metro-config').getDefaultConfig(__dirname);

config.serializer.getModulesRunBeforeMainModule = () => [];
config.serializer.getPolyfills = () => [];
module.exports = config;
