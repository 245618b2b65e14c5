// The main queue, UIApplication, and what GNUstep's files and URLs lack. Calls that only iOS could carry out are
// printed as notes.
#import <UIKit/UIKit.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <map>
#include <mutex>

#import "standin.h"

NSString* const NSFileProtectionKey = @"NSFileProtectionKey";
NSString* const NSFileProtectionCompleteUntilFirstUserAuthentication = @"CompleteUntilFirstUserAuthentication";
NSString* const UIApplicationDidBecomeActiveNotification = @"UIApplicationDidBecomeActiveNotification";
NSString* const UIApplicationDidEnterBackgroundNotification = @"UIApplicationDidEnterBackgroundNotification";
const UIBackgroundTaskIdentifier UIBackgroundTaskInvalid = 0;

struct MainQueue {
  std::mutex mutex;
  std::condition_variable changed;
  std::multimap<dispatch_time_t, dispatch_block_t> blocks;
};

dispatch_queue_t dispatch_get_main_queue() {
  static auto* const queue = new MainQueue;
  return queue;
}

dispatch_time_t dispatch_time(dispatch_time_t /*now*/, std::int64_t nanoseconds) {
  return (std::chrono::steady_clock::now().time_since_epoch() + std::chrono::nanoseconds(nanoseconds)).count();
}

void dispatch_after(dispatch_time_t when, dispatch_queue_t queue, dispatch_block_t block) {
  const std::scoped_lock lock(queue->mutex);
  queue->blocks.emplace(when, block);
  queue->changed.notify_one();
}

void dispatch_async(dispatch_queue_t queue, dispatch_block_t block) { dispatch_after(0, queue, block); }

void dispatch_main() {
  MainQueue& queue = *dispatch_get_main_queue();
  for (;;) {
    std::unique_lock lock(queue.mutex);
    while (queue.blocks.empty() || queue.blocks.begin()->first > dispatch_time(DISPATCH_TIME_NOW, 0)) {
      queue.changed.wait_for(lock, std::chrono::milliseconds(50));
    }
    const dispatch_block_t block = queue.blocks.extract(queue.blocks.begin()).mapped();
    lock.unlock();
    @autoreleasepool {
      block();
    }
  }
}

void standin::print(const std::string& line) {
  std::fputs((line + '\n').c_str(), stdout);
  std::fflush(stdout);
}

void standin::note(NSString* name, id value) {
  NSData* json = [NSJSONSerialization dataWithJSONObject:@{@"note" : name, @"value" : value} options:0 error:nullptr];
  print({static_cast<const char*>(json.bytes), json.length});
}

bool standin::marked(NSString* name) {
  NSString* folder = [NSProcessInfo.processInfo.environment objectForKey:@"MARKERS"];
  return [NSFileManager.defaultManager fileExistsAtPath:[folder stringByAppendingPathComponent:name]];
}

namespace {
UIApplicationState applicationState = UIApplicationStateBackground;
std::mutex backgroundTasksMutex;
std::map<UIBackgroundTaskIdentifier, dispatch_block_t> backgroundTasks;
UIBackgroundTaskIdentifier lastBackgroundTask = 0;
}  // namespace

void standin::setForeground(bool foreground) {
  applicationState = foreground ? UIApplicationStateActive : UIApplicationStateBackground;
  NSString* name = foreground ? UIApplicationDidBecomeActiveNotification : UIApplicationDidEnterBackgroundNotification;
  [NSNotificationCenter.defaultCenter postNotificationName:name object:nil];
}

void standin::expireBackgroundTasks() {
  std::unique_lock lock(backgroundTasksMutex);
  const auto expiring = backgroundTasks;
  lock.unlock();
  for (const auto& [identifier, handler] : expiring) handler();
  lock.lock();
  for (const auto& [identifier, handler] : expiring) {
    if (backgroundTasks.contains(identifier)) std::abort();  // As iOS does.
  }
}

@implementation UIApplication

+ (UIApplication*)sharedApplication {
  static UIApplication* const shared = [UIApplication new];
  return shared;
}

- (UIApplicationState)applicationState {
  if (!NSThread.isMainThread) std::abort();
  return applicationState;
}

- (UIBackgroundTaskIdentifier)beginBackgroundTaskWithName:(NSString*)name expirationHandler:(void (^)())handler {
  if (standin::marked(@"no-time-left")) handler();
  const std::scoped_lock lock(backgroundTasksMutex);
  backgroundTasks[++lastBackgroundTask] = handler;
  standin::note(@"backgroundTasks", @(backgroundTasks.size()));
  return lastBackgroundTask;
}

- (void)endBackgroundTask:(UIBackgroundTaskIdentifier)identifier {
  const std::scoped_lock lock(backgroundTasksMutex);
  if (backgroundTasks.erase(identifier) == 0) std::abort();
  standin::note(@"backgroundTasks", @(backgroundTasks.size()));
}

@end

@implementation NSData (Apple)

+ (instancetype)dataWithContentsOfURL:(NSURL*)url options:(NSDataReadingOptions)options error:(NSError**)error {
  return [self dataWithContentsOfFile:url.path];
}

@end

@implementation NSURL (Apple)

- (BOOL)setResourceValue:(id)value forKey:(NSString*)key error:(NSError**)error {
  if ([key isEqual:NSURLIsExcludedFromBackupKey] && [value boolValue]) standin::note(@"excludedFromBackup", self.path);
  return YES;
}

@end

@implementation NSFileManager (Apple)

- (BOOL)setAttributes:(NSDictionary*)attributes ofItemAtPath:(NSString*)path error:(NSError**)error {
  standin::note([attributes objectForKey:NSFileProtectionKey], path);
  return YES;
}

// This one replaces GNUstep's, which would lead into the real home folder.
#pragma clang diagnostic ignored "-Wobjc-protocol-method-implementation"
- (NSURL*)URLForDirectory:(NSSearchPathDirectory)directory
                 inDomain:(NSSearchPathDomainMask)domain
        appropriateForURL:(NSURL*)url
                   create:(BOOL)create
                    error:(NSError**)error {
  if (directory != NSApplicationSupportDirectory || domain != NSUserDomainMask) std::abort();
  return [NSURL fileURLWithPath:[NSProcessInfo.processInfo.environment objectForKey:@"APPLICATION_SUPPORT"]];
}

@end
