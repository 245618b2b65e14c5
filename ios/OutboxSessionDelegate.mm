#import "OutboxSessionDelegate.h"

@implementation OutboxSessionDelegate {
  std::shared_ptr<outbox::ios::TaskBook> _book;
}

- (instancetype)initWithBook:(const std::shared_ptr<outbox::ios::TaskBook>&)book {
  self = [super init];
  if (self != nil) _book = book;
  return self;
}

- (void)URLSession:(NSURLSession*)session
                        task:(NSURLSessionTask*)task
             didSendBodyData:(int64_t)bytesSent
              totalBytesSent:(int64_t)totalBytesSent
    totalBytesExpectedToSend:(int64_t)totalBytesExpectedToSend {
  _book->sent(task, totalBytesSent);
}

- (void)URLSession:(NSURLSession*)session dataTask:(NSURLSessionDataTask*)task didReceiveData:(NSData*)data {
  if (!_book->received(task, data)) [task cancel];
}

// The file is removed when this returns. It is mapped, so only the part that is kept is read.
- (void)URLSession:(NSURLSession*)session
                 downloadTask:(NSURLSessionDownloadTask*)task
    didFinishDownloadingToURL:(NSURL*)location {
  _book->received(task, [NSData dataWithContentsOfURL:location options:NSDataReadingMappedAlways error:nil]);
}

// A background session follows redirects without asking. This is its record of what it really sent.
- (void)URLSession:(NSURLSession*)session
                          task:(NSURLSessionTask*)task
    didFinishCollectingMetrics:(NSURLSessionTaskMetrics*)metrics {
  NSURLSessionTaskTransactionMetrics* last = metrics.transactionMetrics.lastObject;
  if (NSString* method = last.request.HTTPMethod) _book->endedWithMethod(task, method);
}

- (void)URLSession:(NSURLSession*)session task:(NSURLSessionTask*)task didCompleteWithError:(NSError*)error {
  _book->completed(task, error);
}

- (void)URLSessionDidFinishEventsForBackgroundURLSession:(NSURLSession*)session {
  _book->eventsFinished();
}

- (void)URLSession:(NSURLSession*)session didBecomeInvalidWithError:(NSError*)error {
  _book->sessionEnded();
}

@end
