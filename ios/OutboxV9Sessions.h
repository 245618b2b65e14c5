#import <Foundation/Foundation.h>

namespace outbox::ios {

/// Whether it names one of the two sessions of react-native-background-upload.
bool isV9Session(NSString* identifier);

/// Cancels the tasks of both, and then makes the file at `markerPath`. False, and does nothing, if that is there.
bool stopV9SessionsOnce(NSString* markerPath);

}  // namespace outbox::ios
