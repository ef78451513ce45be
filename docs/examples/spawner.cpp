// The core alone, from C++: named cyclic timers that call an object's method.
// Build: c++ spawner.cpp -ltickwheel
#include <chrono>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>

#include <tickwheel.h>

class Timers {
public:
  Timers() : scheduler_(make_scheduler(), tw_free) {}

  // Replaces any timer of the same name.
  void every(const std::string &name, tw_time period, std::function<void()> action) {
    cancel(name);
    Named &named = timers_[name];
    named.action = std::move(action);
    tw_options options{};
    options.period = period;
    options.data = &named;
    check(tw_add(scheduler_.get(), now(), period, &options, &named.id));
  }

  void cancel(const std::string &name) {
    auto found = timers_.find(name);
    if (found == timers_.end())
      return;
    tw_cancel(scheduler_.get(), found->second.id, nullptr);
    timers_.erase(found);
  }

  void run() {
    for (tw_time due; (due = tw_next_due(scheduler_.get())) != TW_NEVER;) {
      std::this_thread::sleep_until(start_ + std::chrono::nanoseconds(due));
      check(tw_begin(scheduler_.get(), now()));
      tw_call call;
      while (check(tw_next(scheduler_.get(), &call))) {
        auto action = static_cast<Named *>(call.timer.data)->action; // a copy: it may cancel itself
        action();
      }
    }
  }

private:
  struct Named {
    tw_id id = 0;
    std::function<void()> action;
  };

  static void *allocate(void * /*context*/, void *block, size_t /*old_size*/, size_t new_size) {
    if (new_size > 0)
      return std::realloc(block, new_size);
    std::free(block);
    return nullptr;
  }

  static tw_scheduler *make_scheduler() {
    tw_config config{};
    config.allocate = allocate;
    tw_scheduler *scheduler = tw_new(&config);
    return scheduler ? scheduler : throw std::bad_alloc();
  }

  static bool check(tw_status status) {
    if (status != TW_OK && status != TW_NONE)
      throw std::runtime_error("timer status " + std::to_string(status));
    return status == TW_OK;
  }

  tw_time now() const {
    return static_cast<tw_time>(
        std::chrono::nanoseconds(std::chrono::steady_clock::now() - start_).count());
  }

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::unique_ptr<tw_scheduler, void (*)(tw_scheduler *)> scheduler_;
  std::map<std::string, Named> timers_;
};

class Spawner {
public:
  explicit Spawner(Timers &timers) : timers_(timers) {
    timers.every("orcs", 20 * TW_MILLISECOND, [this] { spawn(); });
  }

private:
  void spawn() {
    std::cout << "orc " << ++spawned_ << '\n';
    if (spawned_ == 3)
      timers_.cancel("orcs");
  }

  Timers &timers_;
  int spawned_ = 0;
};

int main() try {
  Timers timers;
  Spawner spawner(timers);
  timers.run();
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
