// The part of libdispatch that the shell uses: the main queue.
#pragma once

#include <cstdint>

using dispatch_block_t = void (^)();
using dispatch_queue_t = struct MainQueue*;
using dispatch_time_t = std::uint64_t;

constexpr dispatch_time_t DISPATCH_TIME_NOW = 0;

dispatch_queue_t dispatch_get_main_queue();
dispatch_time_t dispatch_time(dispatch_time_t when, std::int64_t nanoseconds);
void dispatch_async(dispatch_queue_t queue, dispatch_block_t block);
void dispatch_after(dispatch_time_t when, dispatch_queue_t queue, dispatch_block_t block);
[[noreturn]] void dispatch_main();
