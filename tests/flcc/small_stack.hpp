// Some programs call a library from threads with little stack.
#pragma once

#include <doctest/doctest.h>
#include <pthread.h>

#include <functional>

namespace autogpu::testing {

inline void on_small_stack(std::function<void()> work) {
  const auto start = [](void* function) -> void* {
    CHECK_NOTHROW((*static_cast<std::function<void()>*>(function))());
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 128 << 10);
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, start, &work) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

}  // namespace autogpu::testing
