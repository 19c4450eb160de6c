#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/backend.hpp"
#include "core/communicator.hpp"
#include "lockstep/context.hpp"

namespace lockstep {

template <class T>
class Array;

/// A started backend, as drivers use it.
class Runtime {
 public:
  Runtime(std::string name, std::unique_ptr<Backend> backend, const ContextOptions& options);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const BackendTraits& traits() const { return traits_; }
  [[nodiscard]] Backend& backend() const { return *backend_; }

  /// Enqueues an operation of ops/table.hpp.
  template <class Operation>
  void run(const Operation& operation) {
    backend_->run(operation_index(operation), &operation);
  }
  void repeat_while_any(const std::int32_t* flags, int count, const Step& body) {
    backend_->repeat_while_any(flags, count, body);
  }
  /// Records `step` for replay. Collectives pass through the host, so several ranks run it as it is.
  Replay record(const Step& step) {
    return replay_ && ranks().size() == 1 ? backend_->record(step) : replay_by_calling(step);
  }

  [[nodiscard]] Communicator& ranks() const { return *ranks_; }
  void set_ranks(std::shared_ptr<Communicator> ranks) { ranks_ = std::move(ranks); }
  /// Reduces integers in the backend's memory over the ranks.
  template <class Integer>
  void allreduce(Integer* values, Index count, Reduction reduction = Reduction::sum) {
    if (ranks().size() == 1) return;
    std::vector<Integer> local = download(values, count);
    std::vector<std::int64_t> wide(local.begin(), local.end());
    ranks().allreduce(wide, reduction);
    local.assign(wide.begin(), wide.end());
    copy_in(values, local.data(), count * Index{sizeof(Integer)});
  }

  template <class T>
  Array<T> allocate(Index size) {
    return Array<T>(*this, size);
  }
  template <class T>
  Array<T> zeros(Index size) {
    Array<T> array(*this, size);
    if (size > 0) backend_->zero(array.data(), size * Index{sizeof(T)});
    return array;
  }
  template <class T>
  Array<T> upload(const T* values, Index size) {
    Array<T> array(*this, size);
    copy_in(array.data(), values, size * Index{sizeof(T)});
    return array;
  }
  template <class T>
  Array<T> upload(const std::vector<T>& values) {
    return upload(values.data(), std::ssize(values));
  }
  void copy_in(void* memory, const void* host, Index bytes);
  template <class T>
  std::vector<T> download(const T* memory, Index size) {
    std::vector<T> values(size);
    if (size > 0) backend_->download(values.data(), memory, size * Index{sizeof(T)});
    return values;
  }

  [[nodiscard]] Index free_memory() const;
  [[nodiscard]] Index peak_memory() const { return peak_bytes_; }
  /// Refuses a job before it starts if `bytes` more do not fit.
  void require_memory(Index bytes) const;
  /// Refuses an address that the caller says is device memory, unless this backend can read it.
  void require_readable(const void* memory) const;

 private:
  template <class T>
  friend class Array;

  void* acquire(Index bytes);
  void release(void* memory, Index bytes) noexcept;

  [[noreturn]] void fail_for_memory(Index bytes) const;

  std::string name_;
  std::unique_ptr<Backend> backend_;
  BackendTraits traits_;
  std::shared_ptr<Communicator> ranks_ = std::make_shared<Communicator>();
  bool replay_;
  Index memory_limit_;
  Index container_limit_;
  Index held_bytes_ = 0;
  Index peak_bytes_ = 0;
};

/// Owns `size` values in a backend's memory. An empty array's data is null.
template <class T>
class Array {
 public:
  Array() = default;
  Array(Runtime& runtime, Index size)
      : data_(static_cast<T*>(runtime.acquire(size * Index{sizeof(T)})), Release{&runtime, size}) {}

  [[nodiscard]] T* data() const { return data_.get(); }
  [[nodiscard]] Index size() const { return data_ ? data_.get_deleter().size : 0; }
  [[nodiscard]] std::vector<T> to_host() const {
    return data_ ? data_.get_deleter().runtime->download(data(), size()) : std::vector<T>{};
  }

 private:
  struct Release {
    Runtime* runtime;
    Index size;
    void operator()(T* memory) const noexcept { runtime->release(memory, size * Index{sizeof(T)}); }
  };
  std::unique_ptr<T, Release> data_;
};

/// Owns arrays of any type, for operations that see them only as pointers.
class Arena {
 public:
  explicit Arena(Runtime& runtime) : runtime_(&runtime) {}

  template <class T>
  T* allocate(Index size) {
    return keep(runtime_->allocate<T>(size));
  }
  template <class T>
  T* zeros(Index size) {
    return keep(runtime_->zeros<T>(size));
  }
  template <class T>
  T* upload(const std::vector<T>& values) {
    return keep(runtime_->upload(values));
  }
  template <class T>
  T* keep(Array<T> array) {
    T* data = array.data();
    arrays_.push_back(std::make_shared<Array<T>>(std::move(array)));
    return data;
  }

 private:
  Runtime* runtime_;
  std::vector<std::shared_ptr<void>> arrays_;
};

}  // namespace lockstep
