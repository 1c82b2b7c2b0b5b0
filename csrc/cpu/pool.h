// Threads for builds without OpenMP, such as zig's.
#pragma once

#ifndef _WIN32
#include <pthread.h>
#endif

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <system_error>
#include <thread>

namespace uieplug {

// Any number of threads may call at once. Each works on its own job too, so none needs a worker.
class Pool {
 public:
  // Calls work(i), which must not throw, for each i below `count`, and returns when all are done.
  static void run(int count, const std::function<void(int)>& work) { current()->share(count, work); }

 private:
  // A network's next layer follows sooner than a sleeping thread wakes.
  static constexpr std::chrono::microseconds kWakefulness{200};

  struct Job {
    const std::function<void(int)>& work;
    int count, taken = 0;
    std::atomic<int> done = 0;
  };

  // Never destroyed: its threads outlive main. A forked child has none of them, and starts anew.
  static Pool* current() {
    static Pool* pool = new Pool;
#ifndef _WIN32
    [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
#endif
    return pool;
  }

  void share(int count, const std::function<void(int)>& work) {
    Job job{work, count};
    std::unique_lock lock = locked();
    try {
      for (; workers_ < count - 1; ++workers_) std::thread([this] { help(); }).detach();
    } catch (const std::system_error&) {  // no more threads are to be had
    }
    jobs_.push_back(&job);
    has_jobs_ = true;
    for (int i = 1; i < count; ++i) news_.notify_one();
    while (job.taken < count) take_from(job, lock);
    lock.unlock();
    while (job.done < count) std::this_thread::yield();
  }

  void help() {
    for (;;) {
      const auto bedtime = std::chrono::steady_clock::now() + kWakefulness;
      while (!has_jobs_ && std::chrono::steady_clock::now() < bedtime) std::this_thread::yield();
      std::unique_lock lock = locked();
      if (jobs_.empty() && std::chrono::steady_clock::now() >= bedtime) news_.wait(lock);
      while (!jobs_.empty()) take_from(*jobs_.front(), lock);
    }
  }

  // It is held only for moments, which are not worth sleeping through.
  std::unique_lock<std::mutex> locked() {
    while (!mutex_.try_lock()) std::this_thread::yield();
    return std::unique_lock(mutex_, std::adopt_lock);
  }

  void take_from(Job& job, std::unique_lock<std::mutex>& lock) {
    const int index = job.taken++;
    if (job.taken == job.count) jobs_.erase(std::find(jobs_.begin(), jobs_.end(), &job));
    has_jobs_ = !jobs_.empty();
    lock.unlock();
    job.work(index);
    ++job.done;  // a worker's last touch of the job, whose owner may now return
    lock = locked();
  }

  std::mutex mutex_;
  std::condition_variable news_;
  std::deque<Job*> jobs_;
  std::atomic<bool> has_jobs_ = false;
  int workers_ = 0;
};

}  // namespace uieplug
