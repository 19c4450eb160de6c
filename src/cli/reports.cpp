// The commands that print a report: evaluate, inspect and devices.
#include <iomanip>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/input.hpp"
#include "cli/table_family.hpp"
#include "core/text.hpp"

namespace lockstep::cli {

std::vector<Score> TableFamily::evaluate_files(Context& context, const Arguments& arguments) const {
  if (!has_target() && !(arguments.target.empty() && arguments.labels.empty())) {
    fail(ErrorCode::invalid_argument, arguments.target.empty() ? "--labels" : "--target",
         " does not apply to ", arguments.model, ", since a ", name(), " model has no target");
  }
  io::ReadOptions reading = reading_for(arguments);
  if (!arguments.weight.empty()) reading.as_number.emplace_back(arguments.weight);
  if (!arguments.target.empty()) {
    reading.schema->target.name = arguments.target;
    if (!reading.schema->target.categorical) reading.as_number.emplace_back(arguments.target);
  }

  Input input(arguments.data, reading);
  if (!arguments.weight.empty()) input.use_weights(arguments.weight);
  find_offsets(input, arguments);
  if (!arguments.target.empty()) input.use_target(arguments.target);
  if (!arguments.labels.empty()) input.read_labels(arguments.labels, reading);
  if (has_target()) input.find_target(schema());

  std::vector<Score> scores = evaluate(context, input.dataset());
  scores.insert(scores.begin(), {"rows", static_cast<double>(input.rows())});
  return scores;
}

Exit evaluate(const Arguments& arguments) {
  const auto family = open_model(arguments);
  Context context(arguments.context);
  std::vector<std::string> members;
  for (const Score& score : family->evaluate_files(context, with_policy_taken(*family, arguments))) {
    members.push_back(
        concat("  \"", score.name, "\": ", std::isfinite(score.value) ? number_text(score.value) : "null"));
  }
  std::cout << "{\n" << join(members, ",\n") << "\n}\n";
  return Exit::success;
}

Exit inspect(const Arguments& arguments) {
  const auto family = open_model(arguments);
  if (arguments.summary) {
    print_statistics(*family);
  } else {
    std::cout << family->describe() << '\n';
  }
  return Exit::success;
}

Exit list_devices(const Arguments& /*arguments*/) {
  for (const DeviceInfo& device : devices()) {
    std::cout << std::left << std::setw(14) << device.name << std::setw(13)
              << (device.available ? "available" : "unavailable") << device.detail << '\n';
  }
  return Exit::success;
}

}  // namespace lockstep::cli
