// Where a model's tensors and buffers are, as C expressions.
#pragma once

#include "core/emit/constants.hpp"
#include "core/emit/interface.hpp"

namespace toolkit {

struct Place {
  std::string address = "NULL";
  std::uint64_t size = 0;
  bool writable = false;
};

class Addresses {
 public:
  /// Both must outlive it.
  Addresses(const ModelInterface& interface, ConstantPool& constants)
      : interface_(interface), constants_(constants) {}

  Place of(const Buffer& buffer) const;
  /// Null for what the plan has nowhere.
  Place of(BufferId id) const;
  /// A handle stands for its variable's bytes. A constant is added to the pool.
  Place of(TensorRef ref, const OperandNeeds& needs = {}) const;

  /// The name of `data` in flash, as the value of that tensor.
  const std::string& in_flash(TensorRef ref, const Bytes& data, const OperandNeeds& needs) const;

 private:
  const ModelInterface& interface_;
  ConstantPool& constants_;
};

}  // namespace toolkit
