#import <Foundation/Foundation.h>

#include <memory>

#import "OutboxTaskBook.h"

/// Passes what the session tells to the book.
@interface OutboxSessionDelegate : NSObject <NSURLSessionDataDelegate, NSURLSessionDownloadDelegate>
- (instancetype)initWithBook:(const std::shared_ptr<outbox::ios::TaskBook>&)book;
@end
