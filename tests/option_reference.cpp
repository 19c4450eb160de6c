// Prints docs/options.md. Given that file's path, it checks instead that the file is up to date.
#include <fstream>
#include <iostream>
#include <sstream>

#include "lockstep/glm.hpp"
#include "lockstep/lockstep.hpp"
#include "lockstep/svm.hpp"

namespace {

template <class Options>
void write_table(std::ostream& page, const char* family) {
  page << "\n## " << family << "\n\n| Option | Default | Takes | Meaning |\n|---|---|---|---|\n";
  Options defaults;
  for (const lockstep::Option& option : defaults.fields()) {
    page << "| `" << option.name << "` | " << option_text(option) << " | " << option_domain(option) << " | "
         << option.help << " |\n";
  }
}

}  // namespace

int main(int count, char** arguments) try {
  std::ostringstream page;
  page << "# Options\n\nEach is a member of its family's `Options`, and a flag of the tool: `max_leaves` is "
          "`--max-leaves`.\n`lockstep_option_reference` prints this page from the headers.\n";
  write_table<lockstep::gbdt::Options>(page, "gbdt");
  write_table<lockstep::cp::Options>(page, "cp");
  write_table<lockstep::gmm::Options>(page, "gmm");
  write_table<lockstep::glm::Options>(page, "glm");
  write_table<lockstep::svm::Options>(page, "svm");
  write_table<lockstep::gru::Options>(page, "gru");
  write_table<lockstep::gan::Options>(page, "gan");
  if (count < 2) {
    std::cout << page.str();
    return 0;
  }
  std::ostringstream file;
  file << std::ifstream(arguments[1]).rdbuf();
  if (file.str() == page.str()) return 0;
  std::cerr << arguments[1] << " is out of date. Replace it by this program's output.\n";
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
