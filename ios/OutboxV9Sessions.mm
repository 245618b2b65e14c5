#import "OutboxV9Sessions.h"

static NSArray<NSString*>* v9Identifiers() {
  return @[ @"ReactNativeBackgroundUpload", @"ReactNativeBackgroundUpload_WifiOnly" ];
}

/// Makes the marker once every session has ended. A start that is cut short before that does it all again.
@interface OutboxV9Delegate : NSObject <NSURLSessionDelegate>
@property(nonatomic, copy) NSString* markerPath;
@property(nonatomic) NSUInteger openSessions;
@end

@implementation OutboxV9Delegate

- (void)URLSession:(NSURLSession*)session didBecomeInvalidWithError:(NSError*)error {
  if (error != nil) return;
  dispatch_async(dispatch_get_main_queue(), ^{
    if (--self.openSessions > 0) return;
    [NSFileManager.defaultManager createFileAtPath:self.markerPath contents:nil attributes:nil];
  });
}

@end

namespace outbox::ios {

bool isV9Session(NSString* identifier) { return [v9Identifiers() containsObject:identifier]; }

bool stopV9SessionsOnce(NSString* markerPath) {
  if ([NSFileManager.defaultManager fileExistsAtPath:markerPath]) return false;
  OutboxV9Delegate* delegate = [OutboxV9Delegate new];
  delegate.markerPath = markerPath;
  delegate.openSessions = v9Identifiers().count;
  for (NSString* identifier in v9Identifiers()) {
    NSURLSessionConfiguration* configuration =
        [NSURLSessionConfiguration backgroundSessionConfigurationWithIdentifier:identifier];
    NSURLSession* session = [NSURLSession sessionWithConfiguration:configuration delegate:delegate delegateQueue:nil];
    // A new session knows its tasks only once the system has listed them.
    [session getAllTasksWithCompletionHandler:^(NSArray<__kindof NSURLSessionTask*>*) {
      [session invalidateAndCancel];
    }];
  }
  return true;
}

}  // namespace outbox::ios
