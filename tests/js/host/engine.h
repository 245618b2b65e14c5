#pragma once

#include <jsi/jsi.h>

#include <memory>

/// hermes.cpp or jsc.cpp defines this.
std::unique_ptr<facebook::jsi::Runtime> makeRuntime();
