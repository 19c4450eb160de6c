#include "tool.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace lockstep::test {

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) {
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

double json_number(const std::string& json, const std::string& pointer) {
  return nlohmann::json::parse(json).at(nlohmann::json::json_pointer(pointer));
}

std::vector<double> numbers(const std::string& csv, const std::string& header) {
  const std::vector<std::string> lines = split(csv, '\n');
  EXPECT_EQ(lines.at(0), header);
  std::vector<double> values;
  for (std::size_t i = 1; i < lines.size(); ++i) {
    for (const std::string& cell : split(lines[i], ',')) values.push_back(std::stod(cell));
  }
  return values;
}

Tool::Tool() {
  const std::array<std::string, 3> towns{"Lyon", "7", "Nice"};
  std::ostringstream content;
  content << "id,size,town,late\n";
  for (int i = 0; i < 300; ++i) {
    const int size = i * 37 % 100;
    const bool late = size >= 70 || towns[i % 3] == "7";
    content << 'r' << i << ',' << size << ',' << towns[i % 3] << (late ? ",yes\n" : ",no\n");
  }
  write("train.csv", content.str());
}

pid_t Tool::start(const std::string& command, const std::string& err) {
  std::string tool = std::filesystem::read_symlink("/proc/self/exe").replace_filename("lockstep");
  std::vector<std::string> words = split(command, ' ');
  std::vector<char*> arguments{tool.data()};
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  constexpr int writing = O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY;
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, ".out", writing, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), writing, 0600);
  pid_t process = 0;
  const int failure = posix_spawn(&process, tool.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw std::system_error(failure, std::generic_category(), tool);
  return process;
}

Outcome Tool::finish(pid_t process) {
  int status = 0;
  waitpid(process, &status, 0);
  Outcome outcome{WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), file(".out"), file(".err")};
  std::filesystem::remove(folder / ".out");
  std::filesystem::remove(folder / ".err");
  return outcome;
}

std::string Tool::output(const std::string& command) {
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 0) << command << "\n" << outcome.err;
  return outcome.out;
}

std::string Tool::refusal(const std::string& command) {
  const std::vector<std::string> before = files();
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 2) << command;
  EXPECT_EQ(outcome.out, "") << command;
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
  EXPECT_EQ(files(), before) << command;
  return outcome.err;
}

void Tool::require_cuda() {
  const std::string devices = output("devices");
  if (testing::Value(devices, testing::ContainsRegex("cuda:0 +available"))) return;
  ASSERT_STRNE(std::getenv("LOCKSTEP_REQUIRE_CUDA"), "1") << devices;
  GTEST_SKIP() << "cuda does not start";
}

std::vector<std::string> Tool::files() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

}  // namespace lockstep::test
