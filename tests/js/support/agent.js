// The app under test, the same on both bindings. It runs the functions that the test sends it. The host gives it
// print() and calls its onLine().
module.exports = function startAgent(library) {
  const report = (name, value) => globalThis.print(JSON.stringify({ name, value }));
  const outbox = library.default;
  const tools = {
    library,
    outbox,
    report,
    /** For what one function leaves to the next. */
    kept: {},
    configure: (options) => outbox.configure({ onWarning: (message) => report('warning', message), ...options }),
    /** A definition whose vars are its request, and whose handlers report. */
    define(key, overrides) {
      tools.kept[key] = outbox.define({
        key,
        request: (vars) => vars,
        onSuccess: (data, vars, meta) => report('success', { data, vars, meta }),
        onError: (error, vars, meta) => report('error', { error, vars, meta }),
        ...overrides,
      });
      return tools.kept[key];
    },
    /** The code and message of what `work` throws or rejects with. */
    refusal: (work) =>
      new Promise((resolve) => resolve(work())).then(
        () => 'not refused',
        (error) => (error instanceof library.OutboxError ? `${error.code} ${error.message}` : `not ours: ${error}`),
      ),
  };

  globalThis.onLine = (line) => {
    const { call, source, args } = JSON.parse(line);
    new Promise((resolve) => resolve((0, eval)(`(${source})`)(tools, ...args))).then(
      (value) => report(call, { value }),
      (error) => report(call, { error: `${error}\n${error.stack}` }),
    );
  };
};
