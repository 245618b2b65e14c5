#include "stop_signals.h"

#include <pthread.h>
#include <sys/socket.h>

#include <csignal>

namespace outbox::cli {

// A thread waits for them, where a handler would cut short the system calls of the others.
StopSignals::StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // A shell starts a background job with SIGINT ignored, and macOS drops such a signal before sigwait sees it.
  for (const int signal : {SIGTERM, SIGINT}) (void)std::signal(signal, SIG_DFL);
  auto ends = ipc::socketPair();
  socket_ = std::move(ends.first);
  waiter_ = std::thread([signals, writer = std::move(ends.second)] {
    for (int signal = 0; ::sigwait(&signals, &signal) == 0;) {
      if (::send(writer.get(), "!", 1, MSG_NOSIGNAL) != 1) return;
    }
  });
}

// The waiter ends at the first signal that it cannot pass on.
StopSignals::~StopSignals() {
  socket_ = {};
  pthread_kill(waiter_.native_handle(), SIGINT);
  waiter_.join();
}

bool StopSignals::take() const {
  char signal = 0;
  return ::recv(fd(), &signal, 1, 0) == 1;
}

}  // namespace outbox::cli
