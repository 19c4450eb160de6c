// Generated tables whose columns depend on each other.
#pragma once

#include "lockstep/table.hpp"

namespace lockstep::bench {

/// Every 15 columns are like those of the adult census table: six of integers, two of which are mostly zero,
/// and nine of 2 to 42 categories. Among them are "age", "sex" and "country", whose levels are "a", "b" and
/// so on, the commonest first. A smaller table is the start of a larger.
Table census_table(Index rows, Index columns);

}  // namespace lockstep::bench
