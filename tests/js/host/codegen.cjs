// node codegen.cjs SPEC FOLDER: writes OutboxSpecJSI.h.
const { combineSchemas } = require('@react-native/codegen/lib/cli/combine/combine-js-to-schema');
const { generate } = require('@react-native/codegen/lib/generators/RNCodegen');

const [spec, outputDirectory] = process.argv.slice(2);
generate(
  { libraryName: 'OutboxSpec', schema: combineSchemas([spec]), outputDirectory },
  { generators: ['modulesCxx'] },
);
