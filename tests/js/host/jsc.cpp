#include <JSCRuntime.h>

#include "engine.h"

std::unique_ptr<facebook::jsi::Runtime> makeRuntime() { return facebook::jsc::makeJSCRuntime(); }
