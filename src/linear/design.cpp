#include "linear/design.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "data/schema.hpp"
#include "ops/linear.hpp"

namespace lockstep::linear {
namespace {

/// Calls f with a value of the type.
template <class F>
void with_type(const ops::Reals& values, const F& f) {
  values.single ? f(float{}) : f(double{});
}

}  // namespace

Design::Design(Runtime& runtime, Reader& reader, const Schema& schema)
    : runtime_(runtime), reader_(reader), schema_(schema), arena_(runtime), rows_(reader.source().rows()) {
  const std::vector<std::int32_t> columns = match_columns(schema, reader.source());
  if (reader.source().sparse()) {
    adopt_sparse(columns);
    return;
  }
  std::vector<std::int32_t> category_sources;
  for (std::size_t i = 0; i < columns.size(); ++i)
    (schema.inputs[i].categorical ? category_sources : number_sources_).push_back(columns[i]);
  if (std::ssize(columns) > most_dense_columns) {
    fail(ErrorCode::invalid_data, "the data has ", columns.size(), " inputs, but the limit is ",
         most_dense_columns, " unless it is a CSR matrix");
  }
  view_.dense.count = static_cast<int>(number_sources_.size());
  term_columns_.push_back(view_.ones());
  std::int32_t next_dense = 0;
  for (Index input = 0; input < std::ssize(columns); ++input) {
    const Field& field = schema.inputs[input];
    if (!field.categorical) {
      term_columns_.push_back(next_dense++);
      continue;
    }
    const Category category{input, view_.columns(), static_cast<std::int32_t>(field.levels.size())};
    if (category.missing() > most_columns)
      fail(ErrorCode::invalid_data, "the categories make more than ", most_columns, " terms");
    for (std::int32_t level = 0; level < category.levels; ++level)
      term_columns_.push_back(category.first + level);
    categories_.push_back(category);
    view_.sparse.count += category.levels + 2;
  }
  adopt_dense();
  if (!categories_.empty()) copy_categories(category_sources);
}

void Design::adopt_sparse(const std::vector<std::int32_t>& columns) {
  term_columns_.push_back(view_.ones());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (schema_.inputs[i].categorical) {
      fail(ErrorCode::invalid_argument, column_label(schema_.inputs[i].name, columns[i]),
           " is categorical, which a column of a CSR matrix cannot be");
    }
    term_columns_.push_back(view_.first_sparse() + columns[i]);
  }
  const ops::Rows& x = reader_.view();
  view_.sparse = {x.offsets,
                  x.indices,
                  {x.values, x.element == ops::Element::float32},
                  static_cast<int>(ops::divide_up(reader_.entries(), std::max<Index>(rows_, 1))),
                  std::max(static_cast<int>(reader_.source().columns()), std::ranges::max(columns) + 1)};
}

void Design::adopt_dense() {
  const ops::Rows& x = reader_.view();
  view_.dense.centres = centres_ = arena_.zeros<double>(view_.dense.count);
  view_.dense.values.single = x.element == ops::Element::float32;
  if (number_sources_.empty()) return;
  const auto breaks = [](int a, int b) { return b != a + 1; };
  if (reader_.in_place() && std::ranges::adjacent_find(number_sources_, breaks) == number_sources_.end()) {
    view_.dense.values =
        ops::Reals{x.values, view_.dense.values.single} + number_sources_[0] * x.column_stride;
    view_.dense.row_stride = x.row_stride;
    view_.dense.column_stride = x.column_stride;
    return;
  }
  if (reader_.source().table_column(0) != nullptr) {
    const Field numeric;
    make_lookup(arena_, reader_.source(), number_sources_,
                std::vector(number_sources_.size(), &numeric));  // refuses text
  }
  copy_numbers();
}

void Design::copy_numbers() {
  ops::DenseColumns& dense = view_.dense;
  with_type(dense.values, [&]<class T>(T) {
    T* numbers = arena_.allocate<T>(rows_ * dense.count);
    reader_.for_each_block(number_sources_, [&](const ops::Rows& block, Index first) {
      runtime_.run(ops::CopyNumbers<T>{block, dense.count, numbers + first * dense.count});
    });
    dense.values.data = own_numbers_ = numbers;
  });
  dense.row_stride = dense.count;
  dense.column_stride = 1;
}

void Design::copy_categories(const std::vector<std::int32_t>& columns) {
  std::vector<const Field*> fields;
  std::vector<std::int32_t> firsts;
  for (const Category& category : categories_) {
    fields.push_back(&schema_.inputs[category.input]);
    firsts.push_back(category.first - view_.first_sparse());
  }
  firsts.push_back(view_.sparse.count);
  category_firsts_ = arena_.upload(firsts);
  const int count = view_.sparse.per_row = static_cast<int>(columns.size());
  view_.sparse.indices = own_codes_ = arena_.allocate<std::int32_t>(rows_ * count);
  const ops::Lookup lookup = make_lookup(arena_, reader_.source(), columns, fields);
  reader_.for_each_block(columns, [&](const ops::Rows& block, Index first) {
    runtime_.run(ops::CopyCategories{block, count, lookup, category_firsts_, own_codes_ + first * count});
  });
}

void Design::make_dense(const std::vector<std::int32_t>& columns) {
  const auto count = static_cast<int>(columns.size());
  for (std::int32_t& column : term_columns_) {
    const auto copy = std::ranges::lower_bound(columns, column - 1);
    column = copy != columns.end() && *copy == column - 1 ? static_cast<std::int32_t>(copy - columns.begin())
                                                          : column + count;
  }
  ops::Rows x = reader_.view();
  x.values = view_.sparse.values.data;
  x.columns = arena_.upload(columns);
  with_type(view_.sparse.values, [&]<class T>(T) {
    T* numbers = arena_.allocate<T>(rows_ * count);
    runtime_.run(ops::CopyNumbers<T>{x, count, numbers});
    view_.dense = {
        {numbers, view_.sparse.values.single}, count, count, 1, centres_ = arena_.zeros<double>(count)};
  });
  largest_ = nullptr;
}

void Design::renumber(const std::vector<std::int32_t>& numbers, int count) {
  auto* indices = arena_.allocate<std::int32_t>(reader_.entries());
  runtime_.run(ops::RenumberColumns{view_.sparse.indices, reader_.entries(), runtime_.upload(numbers).data(),
                                    indices});
  view_.sparse.indices = indices;
  view_.sparse.count = count;
  for (std::int32_t& column : term_columns_) {
    if (column >= view_.first_sparse())
      column = view_.first_sparse() + numbers[column - view_.first_sparse()];
  }
}

void Design::centre(const double* centres) {
  runtime_.copy_in(centres_, centres, view_.dense.count * Index{sizeof(double)});
}

void Design::find_largest(const double* weights) {
  if (largest_ == nullptr) largest_ = arena_.allocate<double>(view_.columns());
  runtime_.backend().zero(largest_, view_.columns() * Index{sizeof(double)});
  runtime_.run(ops::FindLargest{view_, rows_, weights, largest_});
  view_.sparse.largest = largest_ + view_.first_sparse();
}

ops::BadCell Design::first_bad_cell(const ops::Design& part, bool allows_missing) const {
  if (rows_ == 0) return {};
  const Array<ops::BadCell> found = runtime_.allocate<ops::BadCell>(1);
  runtime_.run(ops::FindBadCell{part, rows_, category_firsts_, allows_missing, found.data()});
  return found.to_host()[0];
}

bool Design::sparse_is_whole() const {
  return view_.sparse.count == 0 || first_bad_cell({{}, view_.sparse}, false).row == ops::Fault::none;
}

void Design::check_cells(Missing missing) const {
  const auto [row, column, value] = first_bad_cell(view_, missing != Missing::error);
  if (row == ops::Fault::none) return;
  std::string label = column_label("", column - view_.first_sparse());
  if (!reader_.source().sparse()) {
    const auto category = std::ranges::find(categories_, column, &Category::missing);
    const Index source = category != categories_.end()
                             ? match_columns(schema_, reader_.source())[category->input]
                             : number_sources_[column];
    label = column_label(reader_.source().names().name(source), source);
  }
  if (std::isnan(value)) {
    fail(ErrorCode::invalid_data, "row ", row, " of ", label,
         " is missing; option 'missing' can drop or fill such rows");
  }
  fail(ErrorCode::invalid_data, "row ", row, " of ", label, " is ", value,
       ", but values must be finite, and within ", ops::largest_cell, " of 0");
}

void Design::fill(const std::vector<double>& column_means, double* dropped_weights) {
  std::vector<double> fills = column_means;
  for (const Category& category : categories_) {
    const auto levels = fills.begin() + category.first;
    const auto commonest = std::max_element(levels, levels + category.levels) - fills.begin();
    std::fill_n(levels, category.levels + 1, -1);
    fills[category.missing()] = static_cast<double>(commonest - view_.first_sparse());
  }
  const bool is_csr = reader_.source().sparse();
  if (own_numbers_ == nullptr && view_.dense.count > 0) copy_numbers();
  with_type(is_csr ? view_.sparse.values : view_.dense.values, [&]<class T>(T) {
    if (own_numbers_ == nullptr && is_csr) {
      T* values = arena_.allocate<T>(reader_.entries());
      const ops::Rows entries{view_.sparse.values.data, reader_.view().element, reader_.entries(), 1, 1};
      runtime_.run(ops::CopyNumbers<T>{entries, 1, values});
      view_.sparse.values.data = own_numbers_ = values;
    }
    const Array<double> on_backend = runtime_.upload(fills);
    runtime_.run(ops::FillCells<T>{view_, rows_, on_backend.data(), static_cast<T*>(own_numbers_), own_codes_,
                                   dropped_weights});
  });
}

}  // namespace lockstep::linear
