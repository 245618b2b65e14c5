// The shape of the header that React Native generates, as far as OutboxModule.h needs it.
#pragma once

#import <ReactCommon/RCTTurboModule.h>

namespace facebook::jsi {
class Function;
class Runtime;
}  // namespace facebook::jsi

namespace facebook::react {
template <class Module>
class NativeOutboxCxxSpec : public TurboModule {};
}  // namespace facebook::react
