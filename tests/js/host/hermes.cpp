#include <hermes/hermes.h>

#include <functional>

#include "engine.h"

namespace facebook::jni {

/// Hermes attaches its own threads to the JVM with this. There is none here, so this takes the place of fbjni's.
struct ThreadScope {
  static void WithClassLoader(std::function<void()>&& work);
};

void ThreadScope::WithClassLoader(std::function<void()>&& work) { work(); }

}  // namespace facebook::jni

std::unique_ptr<facebook::jsi::Runtime> makeRuntime() {
  return facebook::hermes::makeHermesRuntime(hermes::vm::RuntimeConfig::Builder().withMicrotaskQueue(true).build());
}
