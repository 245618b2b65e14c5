#pragma once

// React Native's bridging headers name this type. The module does not use it.
namespace folly {
struct dynamic {};
}  // namespace folly
