// The commands on a GRU, and its accuracy on public texts.
#include <array>
#include <cmath>

#include "tool.hpp"

namespace lockstep::test {
namespace {

using testing::HasSubstr;

/// Adds notes.csv, whose mood follows from one word of the note and is given away by the stars, and vectors
/// for all its words but "rather".
class GruTool : public Tool {
 protected:
  GruTool() {
    const std::array<std::string, 3> openings{"The book was ", "This film is ", "It is rather "};
    std::string content = "id,note,stars,mood\n";
    for (int i = 0; i < 120; ++i) {
      content += std::to_string(i) + ",\"" + openings[i % 3] +
                 (i % 2 == 0 ? "good, really\",5,glad\n" : "bad, really\",1,sad\n");
    }
    write("notes.csv", content);
    write("vectors.txt", vectors);
  }

  /// The cells of one column of CSV that has no quotes, below the heading.
  static std::vector<std::string> column(const std::string& csv, std::size_t j) {
    std::vector<std::string> cells;
    for (const std::string& line : split(csv, '\n')) cells.push_back(split(line, ',').at(j));
    cells.erase(cells.begin());
    return cells;
  }

  const std::string vectors =
      "the 0.1 0\nbook 0 0.2\nwas 0.1 0.1\nthis 0.2 0\nfilm 0 0.3\nis 0.1 0.2\nit 0 0.1\n, 0 0\nreally 0.2 "
      "0.2\n"
      "good 1 -1\nbad -1 1\n";
  const std::string small = " --hidden 4 --epochs 8 --batch 8 --learning-rate 0.05 --device cpu ";
  const std::string fit_mood = "fit gru notes.csv --target mood --vectors vectors.txt" + small;
};

TEST_F(GruTool, FitsPredictsEvaluatesAndInspects) {
  const Outcome fit = run(fit_mood + "--valid notes.csv --out model");
  ASSERT_EQ(fit.status, 0) << fit.err;
  EXPECT_THAT(fit.err, mentions("2 classes of column 'mood', from 120 rows of column 'note':",
                                "94.4% of 720 tokens", "'rather' (40)", "notes.csv: ", "accuracy 1"));
  EXPECT_EQ(json_number(output("inspect model"), "/options/hidden"), 4);
  const std::string scores = output("evaluate model notes.csv");
  EXPECT_EQ(json_number(scores, "/rows"), 120);
  EXPECT_EQ(json_number(scores, "/auc"), 1);
  EXPECT_LT(json_number(scores, "/logloss"), 0.2);

  std::filesystem::remove(folder / "vectors.txt");
  write("new.csv", "NOTE,key\nIt was bad,a\nThe film was GOOD,b\n");
  const std::string csv = output("predict model new.csv --keep key --margins --pooled");
  EXPECT_THAT(csv, testing::StartsWith(
                       "key,prediction,p_glad,p_sad,margin,pooled_0,pooled_1,pooled_2,pooled_3\na,sad,"));
  EXPECT_THAT(csv, HasSubstr("\nb,glad,"));
  EXPECT_NEAR(std::stod(column(csv, 3)[0]), 1 / (1 + std::exp(-std::stod(column(csv, 4)[0]))), 1e-6);
}

TEST_F(GruTool, RegressesWithWeightsAndLearnsItsOwnVectors) {
  output(
      "fit gru notes.csv --target stars --text note --objective regression --weight id --dimension 4 --out "
      "model" +
      small);
  EXPECT_LT(json_number(output("evaluate model notes.csv"), "/rmse"), 0.5);
  EXPECT_EQ(numbers(output("predict model notes.csv"), "prediction").size(), 120);
}

TEST_F(GruTool, TheTextIsChosenByAnyOfThreeFlags) {
  std::string content = "title,note,mood\n";
  for (int i = 0; i < 40; ++i) {
    content += "What a very long title this is for book " + std::to_string(i) +
               (i % 2 == 0 ? ",it is good,glad\n" : ",it is bad,sad\n");
  }
  write("notes.csv", content);
  for (const std::string flag : {"--text note", "--columns note", "--ignore title"}) {
    EXPECT_THAT(run(fit_mood + "--out model " + flag).err, HasSubstr("rows of column 'note':")) << flag;
  }
  EXPECT_THAT(run(fit_mood + "--out model --text title,1").err,
              HasSubstr("column 'title' and column 'note':"));
  EXPECT_THAT(refusal(fit_mood + "--out model --text note --ignore note"), mentions("--ignore", "'note'"));
}

TEST_F(GruTool, TextsThatLookLikeValuesAreWords) {
  const std::vector<std::string> texts{"null", "nan", "NA", "true", "007", "7", "2024-02-29", "1.50"};
  std::string content = "text,kind\n";
  std::vector<std::string> kinds;
  for (std::size_t i = 0; i < 10 * texts.size(); ++i) {
    kinds.emplace_back(1, static_cast<char>('a' + i % texts.size()));
    content += texts[i % texts.size()] + "," + kinds.back() + "\n";
  }
  write("odd.csv", content);
  const Outcome fit =
      run("fit gru odd.csv --target kind --text text --missing NA --hidden 8 --batch 8 --epochs 20 "
          "--learning-rate 0.05 --dimension 8 --device cpu --out model");
  EXPECT_THAT(fit.err, mentions("100.0% of"));
  EXPECT_EQ(column(output("predict model odd.csv"), 0), kinds);

  // Alone, each would make a column of another type.
  for (std::size_t k = 0; k < texts.size(); ++k) {
    write("one.csv", "text\n" + texts[k] + "\n");
    const std::string kept = texts[k] == "007" ? "\"007\"" : texts[k];
    EXPECT_THAT(output("predict model one.csv --keep text"), HasSubstr("\n" + kept + "," + kinds[k] + ","));
  }
}

TEST_F(GruTool, TextsWithNoKnownTokenKeepTheirRowsAndAreCounted) {
  output(fit_mood + "--out model");
  write("lines.txt", "note\nit is bad, really\n\nxyzzy\nit is good\n\n");
  const Outcome outcome = run("predict model lines.txt");
  EXPECT_THAT(outcome.err, mentions("warning: 2 of 4 texts had no known token"));
  const std::vector<std::string> sad = column(outcome.out, 2);
  ASSERT_EQ(sad.size(), 4);
  EXPECT_GT(std::stod(sad[0]), 0.5);
  EXPECT_EQ(sad[1], sad[2]);
  EXPECT_LT(std::stod(sad[3]), 0.5);

  write("moods.txt", "sad\nsad\nglad\nglad\n");
  EXPECT_THAT(run("evaluate model lines.txt --labels moods.txt").err, HasSubstr("2 of 4 texts"));
  EXPECT_EQ(run("predict model notes.csv").err, "");
}

TEST_F(GruTool, TrainsOnFromAModelOrItsStateDict) {
  output(fit_mood + "--pooling last --unknown mean --out model");
  const std::string predictions = output("predict model notes.csv");
  output("export model --out weights.safetensors");
  EXPECT_THAT(file("weights.safetensors"), mentions("gru.weight_hh_l0", "embedding.weight", "output.bias"));
  output("fit gru notes.csv --target mood --first-weights weights.safetensors --epochs 0 --out copy");
  EXPECT_EQ(output("predict copy notes.csv"), predictions);

  // From a model that has much left to learn, so that more epochs must help.
  const std::string one_epoch = "fit gru notes.csv --target mood --epochs 1 --early-stopping 0 ";
  output(one_epoch + "--out begun");
  output(one_epoch + "--from begun --out longer");
  EXPECT_LT(json_number(output("evaluate longer notes.csv"), "/logloss"),
            json_number(output("evaluate begun notes.csv"), "/logloss"));
}

TEST_F(GruTool, RefusesBadInputInOneLine) {
  output(fit_mood + "--out model");
  output(fit_late + "--rounds 1 --out trees");
  write("short.txt", vectors + "odd 1\n");
  write("array.npy", npy_array("f4", "2, 2", std::vector<float>{1, 2, 3, 4}));
  const std::string fit = "fit gru notes.csv --target mood --out other ";
  EXPECT_THAT(refusal(fit + "--text nots"), mentions("'nots'", "did you mean 'note'"));
  EXPECT_THAT(refusal(fit + "--text mood"), mentions("'mood'", "target"));
  EXPECT_THAT(refusal(fit + "--vectors absent.txt"), mentions("absent.txt"));
  EXPECT_THAT(refusal(fit + "--vectors short.txt"), mentions("short.txt", "line 12"));
  EXPECT_THAT(refusal(fit + "--first-weights notes.csv"), mentions("notes.csv"));
  EXPECT_THAT(refusal(fit + "--hidden 0"), mentions("--hidden"));
  EXPECT_THAT(refusal(fit_mood + "--out vectors.txt"), mentions("overwrite", "vectors.txt"));
  EXPECT_THAT(refusal(fit_late + "--vectors vectors.txt --out other"), mentions("no flag --vectors"));
  EXPECT_THAT(refusal("predict model train.csv"), mentions("'note'"));
  EXPECT_THAT(refusal("predict model array.npy"), mentions(".npy"));
  EXPECT_THAT(refusal("predict trees train.csv --pooled"), mentions("--pooled", "gbdt"));
  EXPECT_THAT(refusal("export model --out weights.csv"), mentions("state dict"));
}

class GruTexts : public OnEachDevice {
 protected:
  void SetUp() override {
    OnEachDevice::SetUp();
    if (IsSkipped()) return;
    std::filesystem::create_symlink(data / "text", folder / "text");
    std::filesystem::create_symlink(data / "vectors/glove.6B.50d.top10k.txt", folder / "glove");
  }

  /// The mean of a metric over three seeds, with the default options.
  double mean_score(const std::string& training, const std::string& test, const std::string& metric) {
    const std::string device = " --device " + GetParam();
    const std::string fit = "fit gru " + training + device + " --out model --seed ";
    const std::string evaluate = "evaluate model " + test + device;
    double sum = 0;
    for (const char* seed : {"0", "1", "2"}) {
      output(fit + seed);
      sum += json_number(output(evaluate), "/" + metric);
    }
    return sum / 3;
  }
};

TEST_P(GruTexts, AreTakenAsTheyAre) {
  const std::string untrained = " --epochs 0 --hidden 2 --out model --device " + GetParam();
  EXPECT_THAT(run("fit gru text/SMSSpamCollection --target 0" + untrained).err,
              HasSubstr("2 classes of column 0, from 5574 rows of column 1:"));
  EXPECT_EQ(split(output("predict model text/SMSSpamCollection"), '\n').size(), 1 + 5574);
  EXPECT_THAT(
      run("fit gru text/reviews_train_5000.csv --target positive --text review --vectors glove" + untrained)
          .err,
      HasSubstr("from 5000 rows of column 'review':"));
}

class SlowGruAccuracy : public GruTexts {
 protected:
  /// On every fifth message, from a fit to the others.
  double spam_accuracy(const std::string& flags) {
    std::array<std::string, 2> parts;
    const std::vector<std::string> lines = split(file("text/SMSSpamCollection"), '\n');
    for (std::size_t i = 0; i < lines.size(); ++i) parts[i % 5 == 4 ? 1 : 0] += lines[i] + '\n';
    write("sms_train", parts[0]);
    write("sms_test", parts[1]);
    return mean_score("sms_train --target 0 " + flags, "sms_test", "accuracy");
  }
};

TEST_P(SlowGruAccuracy, ReviewsWithGlove) {
  EXPECT_GE(mean_score("text/reviews_train_5000.csv --target positive --text review --vectors glove",
                       "text/reviews_test_100.csv", "auc"),
            0.84);
}

TEST_P(SlowGruAccuracy, SpamWithLearnedVectors) { EXPECT_GE(spam_accuracy(""), 0.98); }

TEST_P(SlowGruAccuracy, SpamWithGlove) { EXPECT_GE(spam_accuracy("--vectors glove"), 0.98); }

INSTANTIATE_TEST_SUITE_P(RealData, GruTexts, testing::Values("cpu", "cuda"),
                         [](const auto& device) { return device.param; });
INSTANTIATE_TEST_SUITE_P(RealData, SlowGruAccuracy, testing::Values("cpu", "cuda"),
                         [](const auto& device) { return device.param; });

}  // namespace
}  // namespace lockstep::test
