// A model survives its file whole, and a damaged one is never used.
#include <sys/resource.h>

#include <csignal>

#include "core/archive.hpp"
#include "core/files.hpp"
#include "support/checks.hpp"
#include "support/process.hpp"
#include "support/samples.hpp"
#include "support/scratch_folder.hpp"

namespace lockstep::test {
namespace {

namespace fs = std::filesystem;
using enum ErrorCode;
using Bytes = std::vector<std::byte>;

class ModelFile : public testing::Test {
 protected:
  ModelFile() {
    const Sample sample;
    const std::array<std::string, 3> levels{"caf\xC3\xA9", "not \xFF UTF-8", std::string("\"nul\0\\", 6)};
    const Table table(
        {Column::numeric("a \"b\"", vector_of(200, [&](Index i) { return sample.x(i, 1); })),
         Column::categorical("kind", vector_of<std::string>(
                                         200, [&](Index i) { return levels[sample.y[i] > 0 ? 2 : i % 2]; })),
         Column::numeric("y", sample.y)});
    Context context("cpu");
    model = gbdt::fit(context, table, table["y"],
                      {.rounds = 2, .max_leaves = 4, .l2 = 0.1, .categorical = {"kind"}, .seed = ~0ULL},
                      {.validation = {{table, table["y"]}}});
    bytes = to_bytes(model);
  }

  static std::function<void()> loading(const Bytes& changed) {
    return [=] { from_bytes<gbdt::Model>(changed); };
  }

  /// The file with one change, under a checksum that matches it.
  [[nodiscard]] Bytes with_text(const std::string& name, const std::string& text) const {
    Archive archive(bytes);
    archive.put_text(name, text);
    return archive.bytes();
  }
  template <class T>
  [[nodiscard]] Bytes with_value(const std::string& name, std::size_t at, T value) const {
    Archive archive(bytes);
    std::vector<T> values = archive.get<T>(name);
    values.at(at) = value;
    archive.put(name, values);
    return archive.bytes();
  }

  gbdt::Model model;
  Bytes bytes;
  ScratchFolder folder;
  fs::path path = folder.path() / "model.safetensors";
};

TEST_F(ModelFile, KeepsEveryPartOfTheModel) {
  save(model, path);
  const auto loaded = load<gbdt::Model>(path);
  EXPECT_EQ(model_family(path), "gbdt");
  EXPECT_TRUE(read_file(path) == bytes);
  EXPECT_TRUE(loaded.trees == model.trees && loaded.schema == model.schema &&
              loaded.base_scores == model.base_scores);
  EXPECT_EQ(std::pair(loaded.options.l2, loaded.options.seed), std::pair(0.1, ~std::uint64_t{0}));
  EXPECT_EQ(loaded.report.history.at(0).values, model.report.history.at(0).values);
  EXPECT_EQ(describe(loaded), describe(model));
}

TEST_F(ModelFile, IsRefusedWhereverItIsCutShortOrIfItRunsOn) {
  const Index data_begins = 8 + std::to_integer<Index>(bytes[0]) + 256 * std::to_integer<Index>(bytes[1]);
  for (Index size = 0; size < std::ssize(bytes); ++size) {
    const char* reason = size <= 8            ? "not a lockstep model"
                         : size < data_begins ? "within its header"
                                              : "cut short";
    ASSERT_TRUE(refuses(damaged_model, {reason}, loading({bytes.begin(), bytes.begin() + size}))) << size;
  }
  bytes.emplace_back();
  EXPECT_TRUE(refuses(damaged_model, {"too many"}, loading(bytes)));
}

// The checksum covers the content, so a change to the header's padding alone may pass.
TEST_F(ModelFile, IsRefusedOrUnchangedWhicheverByteIsAltered) {
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    Bytes changed = bytes;
    changed[at] ^= static_cast<std::byte>(1 << at % 8);
    try {
      ASSERT_TRUE(same_bytes(from_bytes<gbdt::Model>(changed), model)) << "byte " << at;
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), damaged_model) << "byte " << at << ": " << error.what();
    }
  }
}

TEST_F(ModelFile, OfANewerVersionOrAnotherFamilySaysSo) {
  EXPECT_TRUE(refuses(damaged_model, {"format version is 99", "reads up to"},
                      loading(with_text("format_version", "99"))));
  EXPECT_TRUE(refuses(invalid_argument, {"gmm", "gbdt"}, loading(with_text("family", "gmm"))));
}

TEST_F(ModelFile, WithAValidChecksumIsStillCheckedForSense) {
  ASSERT_EQ(model.trees[0].splits.size(), 3U);
  for (const Bytes& changed :
       {with_value("splits.left", 0, 0), with_value("splits.left", 0, 3), with_value("splits.right", 2, -5),
        with_value("splits.left", 0, model.trees[0].splits[0].right),
        with_value("splits.left", 1, std::numeric_limits<int>::min()), with_value("splits.input", 0, 2),
        with_value("splits.input", 0, -1), with_value("splits.categories", 0, 3),
        with_value("splits.threshold", 1, double{missing_value}), with_value("leaves.value", 0, HUGE_VAL)}) {
    EXPECT_TRUE(refuses(damaged_model, {"tree 0 is malformed"}, loading(changed)));
  }
  for (const Bytes& changed :
       {with_value<Index>("trees.splits", 0, -1), with_value<Index>("trees.splits", 0, Index{1} << 62),
        with_value<Index>("trees.splits", 0, 2), with_value<Index>("schema.positions", 1, 0),
        with_value<Index>("schema.width", 0, 1), with_value<Index>("schema.level_counts", 1, 9),
        with_value<Index>("report.outcome", 0, 7), with_value("base_scores", 0, HUGE_VAL),
        with_text("options", "{"), with_text("options", R"({"objective": "multiclass"})"),
        with_text("options", R"({"objective": "squared_error", "l2": -1})")}) {
    EXPECT_TRUE(refuses(damaged_model, {"damaged"}, loading(changed)));
  }
}

TEST_F(ModelFile, AModelBrokenInMemoryIsNeitherWalkedNorSaved) {
  model.trees[1].splits[0].left = 0;
  Context context("cpu");
  EXPECT_TRUE(
      refuses(damaged_model, {"tree 1"}, [&] { gbdt::predict(context, model, Matrix<float>(1, 2)); }));
  EXPECT_TRUE(refuses(damaged_model, {"tree 1"}, [&] { const Predictor predictor(model); }));
  EXPECT_TRUE(refuses(damaged_model, {"tree 1"}, [&] { save(model, path); }));
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST_F(ModelFile, ErrorsNameThePath) {
  EXPECT_TRUE(refuses(file, {path.native(), "No such file"}, [&] { load<gbdt::Model>(path); }));
  EXPECT_TRUE(refuses(file, {path.native(), "No such file"}, [&] { save(model, path / "deeper"); }));
  EXPECT_TRUE(refuses(file, {folder.path().native()}, [&] { save(model, folder.path()); }));
  folder.write(path, "a,b,label\n1,2,3\n");
  EXPECT_TRUE(
      refuses(damaged_model, {path.native(), "not a lockstep model"}, [&] { load<gbdt::Model>(path); }));
}

TEST_F(ModelFile, ASaveThatFailsHalfWayLeavesTheOldFileAndNoOther) {
  save(model, path);
  model.trees.pop_back();
  EXPECT_TRUE(holds_in_child([&] {
    const rlimit like_a_full_disk{100, 100};
    std::signal(SIGXFSZ, SIG_IGN);
    return setrlimit(RLIMIT_FSIZE, &like_a_full_disk) == 0 &&
           refuses(file, {"cannot save", "too large"}, [&] { save(model, path); });
  }));
  EXPECT_TRUE(read_file(path) == bytes);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST_F(ModelFile, SavingWritesThroughALinkAndKeepsThePermissions) {
  folder.write(path, "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(path, folder.path() / "latest");
  save(model, folder.path() / "latest");
  EXPECT_TRUE(read_file(path) == bytes);
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

}  // namespace
}  // namespace lockstep::test
