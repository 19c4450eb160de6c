// What the first layer reads, as padded rows in the backend's memory: word vectors, or the steps of a series.
#pragma once

#include "core/runtime.hpp"
#include "gru/corpus.hpp"

namespace lockstep::gru {

template <class T>
Array<T> upload_vectors(Runtime& runtime, const Matrix<float>& vectors);

/// Only the vectors that the corpus reads, whose ids are changed to match.
template <class T>
Array<T> upload_used_vectors(Runtime& runtime, const Matrix<float>& vectors, Corpus& corpus);

template <class T>
void download_vectors(const Array<T>& rows, Matrix<float>& vectors);

/// Each column's mean and deviation, over the steps that the corpus reads.
std::vector<Scaling> measure_steps(Runtime& runtime, const Series& series, const Corpus& corpus);

/// Likewise only those steps, with the ids changed to match. Throws for a value that is missing or too large.
template <class T>
Array<T> read_steps(Runtime& runtime, const Series& series, const std::vector<Scaling>& scaling,
                    Corpus& corpus);

inline const Series* series_of(const Inputs& x) { return std::get_if<Series>(&x.view()); }

}  // namespace lockstep::gru
