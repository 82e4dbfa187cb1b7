// Chooses a table of kernels at run time.
#include <atomic>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/matrix.hpp"
#include "simd/kernels.hpp"

namespace tauboltz::simd {

#ifdef __x86_64__
extern const Kernels baseline, avx2, avx512;
#elif defined(__aarch64__)
extern const Kernels neon;
#else
extern const Kernels baseline;
#endif

namespace {

std::vector<const Kernels*> detect() {
#ifdef __x86_64__
  std::vector<const Kernels*> tables{&baseline};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")) {
    tables.push_back(&avx2);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
      tables.push_back(&avx512);
    }
  }
  return tables;
#elif defined(__aarch64__)
  return {&neon};
#else
  return {&baseline};
#endif
}

const std::vector<const Kernels*>& tables() {
  static const auto found = detect();
  return found;
}

std::atomic<const Kernels*>& selected() {
  static std::atomic<const Kernels*> table{tables().back()};
  return table;
}

}  // namespace

void* scratch(size_t bytes) {
  thread_local Buffer memory;
  if (memory.size() * sizeof(float) < bytes) memory.resize(divide_up(bytes, sizeof(float)));
  return memory.data();
}

const Kernels& kernels() { return *selected().load(std::memory_order_relaxed); }

const Kernels* supported(size_t index) {
  return index < tables().size() ? tables()[index] : nullptr;
}

void select(const char* name) {
  const std::string wanted = name;
  std::string known;
  for (const Kernels* table : tables()) {
    if (wanted == table->name) {
      selected() = table;
      return;
    }
    known += (known.empty() ? "" : ", ") + std::string(table->name);
  }
  throw std::invalid_argument("TAUBOLTZ_SIMD is '" + wanted + "', but this CPU runs " + known);
}

}  // namespace tauboltz::simd
