// The subscriber needs only this of the library. See Package.swift.
#import "../../../ios/OutboxBackground.h"
