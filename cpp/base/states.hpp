// Rows of unit values, held as packed bits or as reals.
#pragma once

#include <algorithm>
#include <cstring>

#include "base/matrix.hpp"

namespace tauboltz {

enum class Coding : std::uint8_t { bits, reals };

// The padding of every row is zero, so equal states have equal bytes.
class States {
 public:
  States() = default;
  States(Coding coding, size_t rows, size_t width)
      : coding_(coding),
        width_(width),
        stride_(coding == Coding::bits ? 2 * divide_up(width, 64) : stride_for(width)) {
    resize(rows);
  }

  // Keeps the memory when it shrinks. A spare vector at the end allows unaligned access.
  void resize(size_t rows) {
    rows_ = rows;
    if (data_.size() < rows * stride_ + row_padding) data_.resize(rows * stride_ + row_padding);
  }

  Coding coding() const { return coding_; }
  size_t rows() const { return rows_; }
  size_t width() const { return width_; }
  size_t stride() const { return stride_; }  // In floats.
  size_t row_bytes() const { return stride_ * sizeof(float); }

  float* values(size_t row) { return data_.data() + row * stride_; }
  const float* values(size_t row) const { return data_.data() + row * stride_; }
  std::uint8_t* bytes(size_t row) { return reinterpret_cast<std::uint8_t*>(values(row)); }
  const std::uint8_t* bytes(size_t row) const {
    return reinterpret_cast<const std::uint8_t*>(values(row));
  }
  Reals reals(size_t first, size_t count) { return {values(first), stride_, count, width_}; }
  ConstReals reals(size_t first, size_t count) const {
    return {values(first), stride_, count, width_};
  }
  Bits bits(size_t first, size_t count) { return {bytes(first), row_bytes(), count, width_}; }
  ConstBits bits(size_t first, size_t count) const {
    return {bytes(first), row_bytes(), count, width_};
  }

  float get(size_t row, size_t unit) const {
    if (coding_ == Coding::reals) return values(row)[unit];
    return static_cast<float>((bytes(row)[unit / 8] >> (unit % 8)) & 1U);
  }
  void set(size_t row, size_t unit, float value) {
    if (coding_ == Coding::reals) {
      values(row)[unit] = value;
      return;
    }
    std::uint8_t& byte = bytes(row)[unit / 8];
    const unsigned mask = 1U << (unit % 8);
    byte = static_cast<std::uint8_t>(value > 0.5F ? byte | mask : byte & ~mask);
  }
  void clear(size_t row) { std::memset(bytes(row), 0, row_bytes()); }

  // The source has the same coding and width.
  void copy(size_t to, const States& source, size_t from, size_t count = 1) {
    std::memmove(bytes(to), source.bytes(from), count * row_bytes());
  }
  void swap(size_t a, size_t b, size_t count = 1) {
    std::swap_ranges(values(a), values(a + count), values(b));
  }
  bool equal(size_t a, size_t b, size_t count = 1) const {
    if (stride_ * count == 2) return std::memcmp(bytes(a), bytes(b), 8) == 0;  // With no call.
    return std::memcmp(bytes(a), bytes(b), count * row_bytes()) == 0;
  }

 private:
  Coding coding_ = Coding::bits;
  size_t rows_ = 0, width_ = 0, stride_ = 0;
  Buffer data_;
};

}  // namespace tauboltz
