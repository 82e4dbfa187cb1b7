// Aligned buffers, and matrices with padded rows.
#pragma once

#include <cstring>
#include <new>
#include <span>
#include <vector>

#include "base/view.hpp"

namespace tauboltz {

constexpr size_t divide_up(size_t n, size_t step) { return (n + step - 1) / step; }
constexpr size_t padded(size_t width) { return divide_up(width, row_padding) * row_padding; }

// Room for a vector that kernels may read past the end of.
constexpr size_t spaced(size_t width) { return padded(width) + row_padding; }

// Rows a large power of two apart would share cache sets, so those get one more line.
constexpr size_t stride_for(size_t width) {
  return padded(width) + (padded(width) % 128 == 0 ? row_padding : 0);
}

template <class T>
struct CacheLineAllocator {
  using value_type = T;
  static constexpr std::align_val_t alignment{64};

  CacheLineAllocator() = default;
  template <class U>
  CacheLineAllocator(const CacheLineAllocator<U>& /*other*/) {}
  T* allocate(size_t n) { return static_cast<T*>(::operator new(n * sizeof(T), alignment)); }
  void deallocate(T* pointer, size_t /*n*/) { ::operator delete(pointer, alignment); }
  bool operator==(const CacheLineAllocator&) const = default;
};

using Buffer = std::vector<float, CacheLineAllocator<float>>;

// Place i of `to` becomes place order[i] of `from`, where a place is `size` values.
template <class T>
void gather(T* to, const T* from, size_t size, std::span<const size_t> order) {
  const auto copy = [&](auto bytes) {
    for (const size_t place : order) {
      std::memcpy(static_cast<void*>(to), static_cast<const void*>(from + place * size), bytes);
      to += size;
    }
  };
  // The rows of small models, which as fixed sizes need no call.
  if (size * sizeof(T) == 8) return copy(std::integral_constant<size_t, 8>{});
  if (size * sizeof(T) == 64) return copy(std::integral_constant<size_t, 64>{});
  copy(size * sizeof(T));
}

class Matrix {
 public:
  Matrix() = default;
  Matrix(size_t rows, size_t width) : width_(width), stride_(stride_for(width)) { resize(rows); }

  // Keeps the memory when it shrinks. A spare vector at the end allows unaligned loads.
  void resize(size_t rows) {
    rows_ = rows;
    if (data_.size() < rows * stride_ + row_padding) data_.resize(rows * stride_ + row_padding);
  }

  void reserve(size_t rows) { data_.reserve(rows * stride_ + row_padding); }

  size_t rows() const { return rows_; }
  size_t width() const { return width_; }
  size_t stride() const { return stride_; }
  float* operator[](size_t row) { return data_.data() + row * stride_; }
  const float* operator[](size_t row) const { return data_.data() + row * stride_; }
  Reals view(size_t first, size_t count) { return {(*this)[first], stride_, count, width_}; }
  ConstReals view(size_t first, size_t count) const {
    return {(*this)[first], stride_, count, width_};
  }
  // Adds a row at the end, and returns it for the caller to fill.
  float* append() {
    resize(rows_ + 1);
    return (*this)[rows_ - 1];
  }
  // The source has the same width.
  void copy(size_t to, const Matrix& source, size_t from, size_t count = 1) {
    std::memmove((*this)[to], source[from], count * stride_ * sizeof(float));
  }

 private:
  size_t rows_ = 0, width_ = 0, stride_ = 0;
  Buffer data_;
};

}  // namespace tauboltz
