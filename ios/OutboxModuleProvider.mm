#import <Foundation/Foundation.h>
#import <ReactCommon/RCTTurboModule.h>

#include "jsi/OutboxModule.h"

/// React Native finds it by the name in package.json's `codegenConfig.ios.modulesProvider`.
@interface OutboxModuleProvider : NSObject <RCTModuleProvider>
@end

@implementation OutboxModuleProvider

- (std::shared_ptr<facebook::react::TurboModule>)getTurboModule:
    (const facebook::react::ObjCTurboModule::InitParams&)params {
  return std::make_shared<facebook::react::OutboxModule>(params.jsInvoker);
}

@end
