#include "gpu/common/base/parallel.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <vector>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/status_macros.h"

namespace ingot {
namespace {

struct Job {
  absl::FunctionRef<absl::Status(int)> work;
  std::vector<absl::Status> results;
  std::vector<std::exception_ptr> exceptions;
  std::atomic<int> next = 1;

  int count() const { return static_cast<int>(results.size()); }
};

void DoOne(Job& job, int index) {
  try {
    job.results[index] = job.work(index);
  } catch (const std::exception&) {
    job.exceptions[index] = std::current_exception();
  }
  if (!job.results[index].ok() || job.exceptions[index]) job.next = job.count();
}

void* TakeWork(void* argument) {
  Job& job = *static_cast<Job*>(argument);
  for (int index = job.next++; index < job.count(); index = job.next++) DoOne(job, index);
  return nullptr;
}

}  // namespace

int ProcessorCount() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

absl::Status ParallelFor(int count, int threads, absl::FunctionRef<absl::Status(int)> work) {
  Job job{.work = work,
          .results = std::vector<absl::Status>(count),
          .exceptions = std::vector<std::exception_ptr>(count)};
  // std::thread would throw where the system has no more threads. Here the others take its share.
  std::vector<pthread_t> started;
  started.reserve(count);  // Nothing may throw while they run.
  for (int i = 1; i < std::min(threads, count); ++i) {
    pthread_t thread = {};
    if (pthread_create(&thread, nullptr, TakeWork, &job) == 0) started.push_back(thread);
  }
  if (count > 0) DoOne(job, 0);
  TakeWork(&job);
  for (const pthread_t thread : started) pthread_join(thread, nullptr);
  for (const std::exception_ptr& exception : job.exceptions) {
    if (exception) std::rethrow_exception(exception);
  }
  for (const absl::Status& result : job.results) RETURN_IF_ERROR(result);
  return absl::OkStatus();
}

void ParallelRanges(int64_t count, int64_t grain,
                    absl::FunctionRef<void(int64_t first, int64_t end)> work) {
  const auto ranges = static_cast<int>(DivideRoundUp(count, grain));
  ParallelFor(ranges, ranges > 1 ? ProcessorCount() : 1, [&](int range) {
    work(range * grain, std::min((range + 1) * grain, count));
    return absl::OkStatus();
  }).IgnoreError();
}

}  // namespace ingot
