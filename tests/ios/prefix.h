// Compiled once for all the .mm files, which would spend most of their time on it. CocoaPods, too, puts UIKit first.
#import <UIKit/UIKit.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "outbox/queue.h"
