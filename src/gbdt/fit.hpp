#pragma once

#include "gbdt/growth.hpp"
#include "lockstep/gbdt.hpp"

namespace lockstep::gbdt {

Model fit(Context& context, const Features& x, const Values& y, const Options& options,
          const FitExtras& extras, const Schedule& schedule);

}  // namespace lockstep::gbdt
