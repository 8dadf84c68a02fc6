#ifndef INGOT_GPU_GL_WORKER_H_
#define INGOT_GPU_GL_WORKER_H_

#include <pthread.h>

#include <atomic>
#include <memory>

#include "absl/functional/function_ref.h"

namespace ingot::gl {

// A thread that runs what it is handed. Use it from one thread at a time.
class Worker {
 public:
  // Null where the system has no more threads.
  static std::unique_ptr<Worker> Start();

  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  // Returns when `job` has.
  void Run(absl::FunctionRef<void()> job);

 private:
  enum class State { kIdle, kBusy, kStopping };

  Worker() = default;
  void Serve();
  void Announce(State state);
  State WaitWhile(State state) const;

  pthread_t thread_ = {};
  bool is_started_ = false;
  const absl::FunctionRef<void()>* job_ = nullptr;
  std::atomic<State> state_ = State::kIdle;
};

}  // namespace ingot::gl

#endif  // INGOT_GPU_GL_WORKER_H_
