#pragma once

#include <jni.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

// Text crosses as UTF-8 in byte arrays: JNI's own strings use a modified UTF-8, which spoils emoji and NUL.

namespace outbox::java {

/// What Kotlin threw. The Java exception is cleared.
class Thrown : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

void setVm(JavaVM* vm);

/// A reference that any thread may use and let go.
using Global = std::shared_ptr<std::remove_pointer_t<jobject>>;

/// The way into Java from any thread, which it attaches if need be. Local references end with it. Failures throw
/// Thrown.
class Scope {
 public:
  Scope();
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { env_->PopLocalFrame(nullptr); }

  JNIEnv* operator->() const { return env_; }
  void check() const;

  [[nodiscard]] jbyteArray bytes(std::string_view text) const;
  /// Empty for null.
  [[nodiscard]] std::string text(jobject bytes) const;
  [[nodiscard]] Global keep(jobject object) const;

  /// Only while the library loads: later, a native thread would not find the app's classes.
  [[nodiscard]] jclass findClass(const char* name) const;
  jmethodID method(jclass type, const char* name, const char* signature) const;
  jmethodID staticMethod(jclass type, const char* name, const char* signature) const;
  /// Binds functions of dev.outbox.Native.
  void bind(const char* name, const char* signature, void* function) const;

  /// Makes a JNI call, as in `call(&JNIEnv::CallIntMethod, object, method)`, and checks it.
  template <class Function, class... Arguments>
  auto call(Function function, Arguments... arguments) const {
    if constexpr (std::is_void_v<decltype((env_->*function)(arguments...))>) {
      (env_->*function)(arguments...);
      check();
    } else {
      const auto result = (env_->*function)(arguments...);
      check();
      return result;
    }
  }

 private:
  JNIEnv* env_;
};

/// Throws an IOException in Java, whose message is plain ASCII.
void raise(JNIEnv* env, std::string message) noexcept;

/// `Entry<function>::call` is the function as a native method: it takes a Scope, and what it throws becomes an
/// IOException.
template <auto function>
struct Entry;

template <class Result, class... Arguments, Result (*function)(const Scope&, Arguments...)>
struct Entry<function> {
  static Result JNICALL call(JNIEnv* env, jobject /*self*/, Arguments... arguments) noexcept {
    try {
      return function(Scope(), arguments...);
    } catch (const std::exception& error) {
      raise(env, error.what());
      return Result();
    }
  }
};

template <auto function>
void bind(const Scope& scope, const char* name, const char* signature) {
  scope.bind(name, signature, reinterpret_cast<void*>(&Entry<function>::call));
}

/// For a caller that cannot fail and has nobody to tell. Kotlin's exception is in the log.
template <class Action>
void attempt(const Action& action) noexcept {
  try {
    action(Scope());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace outbox::java
