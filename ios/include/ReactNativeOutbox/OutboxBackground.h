// SwiftPM publishes a whole folder, and the rest of ios/ is private C++.
#import "../../OutboxBackground.h"
