// The native methods of JavaScript.kt.
#include <jni.h>

#include <condition_variable>
#include <deque>
#include <mutex>

#include "app/app_session.h"

namespace {

std::mutex mutex;
std::condition_variable arrived;
std::deque<std::string> messages;
std::unique_ptr<outbox::AppSession> session;

std::string textOf(JNIEnv* env, jbyteArray bytes) {
  const jsize size = env->GetArrayLength(bytes);
  std::string text(static_cast<std::size_t>(size), '\0');
  env->GetByteArrayRegion(bytes, 0, size, reinterpret_cast<jbyte*>(text.data()));
  env->ExceptionCheck();
  return text;
}

jbyteArray bytesOf(JNIEnv* env, const std::string& text) {
  const auto size = static_cast<jsize>(text.size());
  jbyteArray bytes = env->NewByteArray(size);
  env->SetByteArrayRegion(bytes, 0, size, reinterpret_cast<const jbyte*>(text.data()));
  return bytes;
}

}  // namespace

extern "C" {

JNIEXPORT void JNICALL Java_dev_outbox_JavaScript_connect(JNIEnv* /*env*/, jobject /*self*/) {
  session = outbox::openAppSession([](std::string message) {
    const std::scoped_lock lock(mutex);
    messages.push_back(std::move(message));
    arrived.notify_all();
  });
}

JNIEXPORT void JNICALL Java_dev_outbox_JavaScript_disconnect(JNIEnv* /*env*/, jobject /*self*/) {
  session.reset();
  messages.clear();
}

JNIEXPORT void JNICALL Java_dev_outbox_JavaScript_send(JNIEnv* env, jobject /*self*/, jbyteArray command,
                                                       jbyteArray payload) {
  session->handle(textOf(env, command), textOf(env, payload));
}

JNIEXPORT jbyteArray JNICALL Java_dev_outbox_JavaScript_readRows(JNIEnv* env, jobject /*self*/, jbyteArray filter) {
  return bytesOf(env, session->rows(textOf(env, filter)));
}

JNIEXPORT void JNICALL Java_dev_outbox_JavaScript_configurePlatform(JNIEnv* env, jobject /*self*/, jbyteArray json) {
  session->configurePlatform(textOf(env, json));
}

JNIEXPORT jbyteArray JNICALL Java_dev_outbox_JavaScript_nextMessage(JNIEnv* env, jobject /*self*/) {
  std::unique_lock lock(mutex);
  if (!arrived.wait_for(lock, std::chrono::seconds(60), [] { return !messages.empty(); })) return nullptr;
  const std::string message = std::move(messages.front());
  messages.pop_front();
  return bytesOf(env, message);
}
}
