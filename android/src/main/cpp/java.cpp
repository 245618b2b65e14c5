#include "java.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>

namespace outbox::java {
namespace {

std::atomic<JavaVM*> theVm = nullptr;
pthread_key_t detachAtExit;
jclass nativeClass = nullptr;
jmethodID describeMethod = nullptr;

JNIEnv* attachedEnv() {
  JavaVM* vm = theVm;
  if (vm == nullptr)
    throw Thrown("liboutbox.so has not been loaded from Java; add OutboxPackage to the app's packages");
  JNIEnv* env = nullptr;
  if (vm->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_1_6) == JNI_OK) return env;
  JavaVMAttachArgs arguments{JNI_VERSION_1_6, const_cast<char*>("outbox-native"), nullptr};
#ifdef __ANDROID__
  JNIEnv** out = &env;
#else
  void** out = reinterpret_cast<void**>(&env);
#endif
  if (vm->AttachCurrentThreadAsDaemon(out, &arguments) != JNI_OK) throw Thrown("a thread cannot attach to Java");
  // Android aborts the process if a thread ends while it is attached.
  pthread_setspecific(detachAtExit, vm);
  return env;
}

}  // namespace

void setVm(JavaVM* vm) {
  pthread_key_create(&detachAtExit, [](void* from) { static_cast<JavaVM*>(from)->DetachCurrentThread(); });
  theVm = vm;
  const Scope scope;
  nativeClass = scope.findClass("dev/outbox/Native");
  describeMethod = scope.staticMethod(nativeClass, "describe", "(Ljava/lang/Throwable;)[B");
}

Scope::Scope() : env_(attachedEnv()) {
  if (env_->PushLocalFrame(16) == JNI_OK) return;
  env_->ExceptionClear();
  throw Thrown("Java is out of memory");
}

void Scope::check() const {
  if (env_->ExceptionCheck() == JNI_FALSE) return;
  jthrowable thrown = env_->ExceptionOccurred();
  env_->ExceptionClear();
  jobject described =
      describeMethod != nullptr ? env_->CallStaticObjectMethod(nativeClass, describeMethod, thrown) : nullptr;
  env_->ExceptionClear();
  throw Thrown(described != nullptr ? text(described) : "a call into Java failed");
}

jbyteArray Scope::bytes(std::string_view text) const {
  const auto size = static_cast<jsize>(text.size());
  jbyteArray array = call(&JNIEnv::NewByteArray, size);
  if (size > 0) call(&JNIEnv::SetByteArrayRegion, array, 0, size, reinterpret_cast<const jbyte*>(text.data()));
  return array;
}

std::string Scope::text(jobject bytes) const {
  if (bytes == nullptr) return {};
  auto* array = static_cast<jbyteArray>(bytes);
  const jsize size = env_->GetArrayLength(array);
  std::string result(static_cast<std::size_t>(size), '\0');
  call(&JNIEnv::GetByteArrayRegion, array, 0, size, reinterpret_cast<jbyte*>(result.data()));
  return result;
}

Global Scope::keep(jobject object) const {
  return {env_->NewGlobalRef(object),
          [](jobject kept) { attempt([&](const Scope& scope) { scope->DeleteGlobalRef(kept); }); }};
}

jclass Scope::findClass(const char* name) const {
  return static_cast<jclass>(env_->NewGlobalRef(call(&JNIEnv::FindClass, name)));
}

jmethodID Scope::method(jclass type, const char* name, const char* signature) const {
  return call(&JNIEnv::GetMethodID, type, name, signature);
}

jmethodID Scope::staticMethod(jclass type, const char* name, const char* signature) const {
  return call(&JNIEnv::GetStaticMethodID, type, name, signature);
}

void Scope::bind(const char* name, const char* signature, void* function) const {
  const JNINativeMethod entry{const_cast<char*>(name), const_cast<char*>(signature), function};
  call(&JNIEnv::RegisterNatives, nativeClass, &entry, 1);
}

void raise(JNIEnv* env, std::string message) noexcept {
  std::ranges::replace_if(message, [](unsigned char c) { return c >= 0x80; }, '?');
  if (jclass type = env->FindClass("java/io/IOException")) env->ThrowNew(type, message.c_str());
}

}  // namespace outbox::java
