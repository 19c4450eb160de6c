// The operations of CP decomposition.
#pragma once

#include "ops/common.hpp"
#include "ops/cp/als_rows.hpp"
#include "ops/cp/compare.hpp"
#include "ops/cp/contraction.hpp"
#include "ops/cp/entries.hpp"
#include "ops/cp/generalised.hpp"

namespace lockstep::ops {

template <class T>
using CpOperationsOn =
    List<SurveyEntries<T>, ApplyMask<T>, CopyFactor<T>, Contract<T>, Fold<T>, ReorderEntries<T>,
         MergeRepeats<T>, MultiplySegments<T>, SumSegments<T>, UpdateRows<T>, SumGrams<T>, FinishMode<T>,
         JudgeMeasured<T>, CompareDense<T, T>, CompareSparse<T, T>, ExpandParameters<T>, AddProduct<T>>;

template <>
struct Operations<Group::cp>
    : decltype(CpOperationsOn<float>{} + CpOperationsOn<double>{} +
               List<CompareDense<float, double>, CompareSparse<float, double>, CheckCoordinates, KeyEntries,
                    FindRowStarts, SumColumns, ChainGradient>{}) {};

template <MemberOf<Group::cp> Op>
constexpr std::size_t operation_index(const Op& /*op*/) {
  return index_in<Group::cp, Op>;
}

}  // namespace lockstep::ops
