#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "tool.hpp"

namespace lockstep::test {
namespace {

class Terminal {
 public:
  Terminal() : screen_(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)) {
    if (screen_ < 0 || grantpt(screen_) != 0 || unlockpt(screen_) != 0)
      throw std::runtime_error("no terminal");
  }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() { close(screen_); }

  [[nodiscard]] std::string path() const { return ptsname(screen_); }

  /// All that was shown up to `text`, or up to the writer's end or a minute of silence.
  std::string read_until(std::string_view text) {
    pollfd waiting{screen_, POLLIN, 0};
    std::array<char, 256> block{};
    while (shown_.find(text) == std::string::npos && poll(&waiting, 1, 60'000) > 0) {
      const ssize_t size = read(screen_, block.data(), block.size());
      if (size <= 0) break;
      shown_.append(block.data(), size);
    }
    return shown_;
  }

 private:
  int screen_;
  std::string shown_;
};

TEST_F(Tool, CtrlCKeepsTheRoundsSoFarAndEveryEarlierFile) {
  write("model", "an earlier model");
  write("model.partial", "an earlier interruption");
  Terminal terminal;
  const pid_t process = start(fit_late + "--rounds 10000000 --device cpu --out model", terminal.path());
  EXPECT_THAT(terminal.read_until(" left"), mentions("\rround ", " of 10000000, about "));
  kill(process, SIGINT);
  EXPECT_THAT(terminal.read_until("\n"), mentions("interrupted", "--from model.partial2"));
  EXPECT_EQ(finish(process).status, 130);

  EXPECT_EQ(file("model"), "an earlier model");
  EXPECT_EQ(file("model.partial"), "an earlier interruption");
  EXPECT_THAT(output("inspect model.partial2"), mentions("cancelled"));
  output("fit gbdt train.csv --from model.partial2 --rounds 1 --out resumed");
  EXPECT_EQ(json_number(output("evaluate resumed train.csv"), "/accuracy"), 1);
}

TEST_F(Tool, CtrlCKeepsTheSweepsSoFar) {
  std::vector<double> x(24'000);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<double>(i * i % 101);
  write("x.npy", npy_array("f8", "20, 30, 40", x));
  Terminal terminal;
  const pid_t process = start(
      "fit cp x.npy --rank 3 --max-sweeps 10000000 --tolerance 0 --device cpu --out model", terminal.path());
  EXPECT_THAT(terminal.read_until(" left"), mentions("\rsweep ", " of 10000000, about "));
  kill(process, SIGINT);
  EXPECT_THAT(terminal.read_until("\n"), mentions("interrupted", "--from model.partial"));
  EXPECT_EQ(finish(process).status, 130);

  EXPECT_THAT(files(), testing::ElementsAre("model.partial", "train.csv", "x.npy"));
  EXPECT_THAT(output("inspect model.partial"), mentions("cancelled"));
  EXPECT_LT(json_number(output("evaluate model.partial x.npy"), "/relative_error"), 0.6);
}

TEST_F(Tool, CtrlCLeavesNoPartOfASample) {
  output("fit gmm train.csv --columns size --out model");
  const pid_t process = start("sample model --rows 100000000 --device cpu --out rows.csv");
  const std::filesystem::path draft = folder / (".lockstep-" + std::to_string(process) + ".tmp");
  for (int wait = 0; wait < 6000 && !std::filesystem::exists(draft); ++wait) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  kill(process, SIGINT);
  EXPECT_EQ(finish(process).status, 130);
  EXPECT_THAT(files(), testing::ElementsAre("model", "train.csv"));
}

}  // namespace
}  // namespace lockstep::test
