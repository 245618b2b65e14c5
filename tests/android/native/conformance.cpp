#include "conformance/conformance.h"

#include <gtest/gtest.h>

#include "okhttp_transport.h"

namespace {

jclass runner = nullptr;

}  // namespace

outbox::conformance::Subject outbox::conformance::subject() {
  return {.make = [] {
    const java::Scope scope;
    jmethodID make = scope.staticMethod(runner, "transport", "()Ldev/outbox/HttpTransport;");
    return shell::okHttpTransport(scope.keep(scope.call(&JNIEnv::CallStaticObjectMethod, runner, make)));
  }};
}

extern "C" JNIEXPORT jint JNICALL Java_dev_outbox_Conformance_runAll(JNIEnv* /*env*/, jclass type) {
  runner = type;
  GTEST_FLAG_SET(brief, true);
  testing::InitGoogleTest();
  return RUN_ALL_TESTS();
}
