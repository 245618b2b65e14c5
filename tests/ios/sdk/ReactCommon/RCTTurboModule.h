// The shape of what the module provider uses of React Native, whose own header needs Apple's SDK.
#pragma once

#import <Foundation/Foundation.h>

#include <memory>

namespace facebook::react {

class CallInvoker;

class TurboModule {
 public:
  virtual ~TurboModule() = default;
};

struct ObjCTurboModule {
  struct InitParams {
    std::shared_ptr<CallInvoker> jsInvoker;
  };
};

}  // namespace facebook::react

@protocol RCTModuleProvider <NSObject>
- (std::shared_ptr<facebook::react::TurboModule>)getTurboModule:
    (const facebook::react::ObjCTurboModule::InitParams&)params;
@end
