#include "gpu/gl/worker.h"

#include <sched.h>

#include <memory>

#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace ingot::gl {
namespace {

// Waking a thread takes as long as several launches. Work that is over this soon, or that follows
// this soon, is therefore waited for awake.
constexpr absl::Duration kAwake = absl::Milliseconds(1);

}  // namespace

std::unique_ptr<Worker> Worker::Start() {
  std::unique_ptr<Worker> worker(new Worker);
  const auto serve = [](void* self) -> void* {
    static_cast<Worker*>(self)->Serve();
    return nullptr;
  };
  worker->is_started_ = pthread_create(&worker->thread_, nullptr, serve, worker.get()) == 0;
  return worker->is_started_ ? std::move(worker) : nullptr;
}

Worker::~Worker() {
  if (!is_started_) return;
  Announce(State::kStopping);
  pthread_join(thread_, nullptr);
}

void Worker::Run(absl::FunctionRef<void()> job) {
  job_ = &job;
  Announce(State::kBusy);
  WaitWhile(State::kBusy);
}

void Worker::Serve() {
  while (WaitWhile(State::kIdle) == State::kBusy) {
    (*job_)();
    Announce(State::kIdle);
  }
}

void Worker::Announce(State state) {
  state_ = state;
  state_.notify_all();
}

Worker::State Worker::WaitWhile(State state) const {
  const absl::Time asleep = absl::Now() + kAwake;
  while (state_ == state && absl::Now() < asleep) sched_yield();
  state_.wait(state);
  return state_;
}

}  // namespace ingot::gl
