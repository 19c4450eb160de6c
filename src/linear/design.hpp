#pragma once

#include "data/levels.hpp"
#include "lockstep/terms.hpp"
#include "ops/linear/cells.hpp"
#include "ops/linear/design.hpp"

namespace lockstep::linear {

inline constexpr Index most_dense_columns = Index{1} << 20;

/// The inputs of a schema in the backend's memory. Numbers are read in place where they are a run of a
/// matrix's columns in that memory, and are otherwise copied once. Categories become one code for each cell.
class Design {
 public:
  /// The reader must outlive it.
  Design(Runtime& runtime, Reader& reader, const Schema& schema);

  [[nodiscard]] const ops::Design& view() const { return view_; }
  [[nodiscard]] Index rows() const { return rows_; }
  /// The view's column for each term of lockstep/terms.hpp. The view may have other columns too.
  [[nodiscard]] const std::vector<std::int32_t>& term_columns() const { return term_columns_; }

  /// A categorical input's stretch of the view's columns: its levels, then unseen values, then missing ones.
  struct Category {
    Index input;
    std::int32_t first;
    std::int32_t levels;

    [[nodiscard]] std::int32_t unseen() const { return first + levels; }
    [[nodiscard]] std::int32_t missing() const { return first + levels + 1; }
  };
  [[nodiscard]] const std::vector<Category>& categories() const { return categories_; }

  /// Gives these ascending columns of a CSR matrix dense copies, which become their terms'.
  void make_dense(const std::vector<std::int32_t>& columns);
  /// Gives each of a CSR matrix's columns another number, below `count`. Those that are used must keep their
  /// order.
  void renumber(const std::vector<std::int32_t>& numbers, int count);
  /// Sets the dense columns' centres, which begin as 0.
  void centre(const double* centres);
  /// Finds the largest size in each column, over the rows that have weight.
  void find_largest(const double* weights);
  /// Of each of the view's columns, once they have been found.
  [[nodiscard]] const double* largest() const { return largest_; }

  /// Whether no sparse value or category is missing or too large. Sums show that of the dense columns.
  [[nodiscard]] bool sparse_is_whole() const;
  /// Throws for the first cell that is infinite or too large, or missing unless `missing` allows that.
  void check_cells(Missing missing) const;
  /// Gives each missing number its column's mean, and each missing category the level whose mean is largest.
  /// Rows that had one get a weight of 0, if `dropped_weights` is given. The caller's memory is not changed.
  void fill(const std::vector<double>& column_means, double* dropped_weights);

 private:
  [[nodiscard]] ops::BadCell first_bad_cell(const ops::Design& part, bool allows_missing) const;
  void adopt_sparse(const std::vector<std::int32_t>& columns);
  void adopt_dense();
  void copy_numbers();
  void copy_categories(const std::vector<std::int32_t>& columns);

  Runtime& runtime_;
  Reader& reader_;
  const Schema& schema_;
  Arena arena_;
  Index rows_;
  ops::Design view_;
  std::vector<std::int32_t> number_sources_;  ///< The source's column for each dense one.
  std::vector<std::int32_t> term_columns_;
  std::vector<Category> categories_;
  void* own_numbers_ = nullptr;
  std::int32_t* own_codes_ = nullptr;
  const std::int32_t* category_firsts_ = nullptr;
  double* centres_ = nullptr;
  double* largest_ = nullptr;
};

}  // namespace lockstep::linear
