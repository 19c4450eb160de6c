// Is a book's review favourable? SAS's dlTrain example, a GRU over GloVe vectors, from the files as they
// come. Its ten plain epochs overfit, so the defaults follow: they hold out rows and keep the best epoch.
#include <lockstep/io.hpp>
#include <lockstep/lockstep.hpp>

#include "example.hpp"

namespace {

namespace gru = lockstep::gru;

void print(const lockstep::text::Coverage& coverage) {
  std::cout << coverage.known_tokens << " of " << coverage.tokens
            << " tokens have a vector. The commonest without:";
  for (const auto& unknown : coverage.commonest_unknown) std::cout << ' ' << unknown.token;
  std::cout << '\n';
}

bool classify_reviews(lockstep::Context& context, const std::filesystem::path& data) {
  const lockstep::text::WordVectors glove(data / "vectors/glove.6B.50d.top10k.txt");
  const lockstep::Table train = lockstep::io::read_table(data / "text/reviews_train_5000.csv");
  const auto test_auc = [&](const gru::Model& model) {
    const lockstep::Table test =
        lockstep::io::read_table(data / "text/reviews_test_100.csv", {.schema = model.schema});
    return gru::evaluate(context, model, {test, test["positive"]}, {"auc"})[0].value;
  };

  const gru::Options recipe{.text = {"review"},
                            .tune_vectors = false,
                            .hidden = 50,
                            .pooling = gru::Pooling::last,
                            .dropout = 0,
                            .input_dropout = 0,
                            .epochs = 10,
                            .batch = 1,
                            .learning_rate = 0.001,
                            .clip_norm = 0,
                            .early_stopping = 0};
  const gru::Model plain = gru::fit(context, train, train["positive"], recipe, {.vectors = &glove});
  print(plain.coverage);
  // PyTorch reaches 0.81 with this recipe, and 0.83 to 0.88 at its best epoch.
  const bool plain_reaches = example::reaches({"SAS's recipe: auc", test_auc(plain)}, 0.78);

  const gru::Model usual =
      gru::fit(context, train, train["positive"], {.text = {"review"}}, {.vectors = &glove});
  std::cout << "The defaults keep epoch " << usual.best_epoch << " of " << usual.report.steps << ".\n";
  return example::reaches({"The defaults: auc", test_auc(usual)}, 0.84) && plain_reaches;
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, classify_reviews); }
