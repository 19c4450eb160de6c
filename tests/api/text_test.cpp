// Tokens, vocabularies, files of word vectors, and what a GRU makes of its inputs.
#include <sys/resource.h>
#include <sys/stat.h>

#include <future>
#include <numeric>
#include <random>

#include "gru/corpus.hpp"
#include "io/files.hpp"
#include "support/checks.hpp"
#include "support/process.hpp"
#include "text/tokeniser.hpp"
#include "text/word_table.hpp"

namespace lockstep::test {
namespace {

using enum ErrorCode;
using namespace std::string_literals;
using testing::ElementsAre;
using text::Splitting;
using text::WordVectors;
using Ids = std::vector<std::int32_t>;
using Strings = std::vector<std::string>;

std::string cut(std::string_view text, Splitting splitting = Splitting::words) {
  return join(text::tokenise(text, splitting), "|");
}

std::vector<float> values_of(const Matrix<float>& matrix) {
  return {matrix.values().begin(), matrix.values().end()};
}

// Saved models rely on these. A change to any of them needs a new tokeniser_version.
TEST(Tokeniser, CutsWordsAsVersionOneDoes) {
  const std::initializer_list<std::pair<std::string_view, std::string_view>> cases{
      {" \t\r\n\u00A0\u3000", ""},
      {"Hello, world!! (well-known)", "Hello|,|world|!|!|(|well|-|known|)"},
      {"I can't, WON'T, shouldn't've", "I|ca|n't|,|WO|N'T|,|should|n't|'ve"},
      {"it's I'm we're they'll he'd dogs' 'so'", "it|'s|I|'m|we|'re|they|'ll|he|'d|dogs|'|'|so|'"},
      {"do n't it 's O'Neill's o'dear", "do|n't|it|'s|O'Neill|'s|o'dear"},
      {"“It’s” don’t… ``a''", "\"|It|'s|\"|do|n't|...|``|a|''"},
      {"$3.5 1,000,000 1,2 10:30 2nd 7. New_York _", "$|3.5|1,000,000|1|,|2|10:30|2nd|7|.|New_York|_"},
      {"so..and.....then---no.end", "so|...|and|...|then|--|no|.|end"},
      {"Mr. X of the U.S. at 5 p.m. etc... I.", "Mr.|X|of|the|U.S.|at|5|p.m.|etc|...|I|."},
      {"&quot;it&#39;s&#x22; caf&eacute; &yuml; a&amp;b&nbsp;it&#8217;s", "\"|it|'s|\"|café|ÿ|a|&|b|it|'s"},
      {"&no; &#; &#55296; &#-1; &", "&|no|;|&|#|;|&|#|55296|;|&|#|-|1|;|&"},
      {"\uFEFFcafe\u0301 q\u0301x soft\u00ADly", "caf\u00E9|q\u0301x|softly"},
      {"नमस्ते, Привет я好的abc", "नमस्ते|,|Привет|я|好|的|abc"},
      {"ok😀😀👍🏽🇫🇷🇩🇪👩\u200D👧",
       "ok|😀|😀|👍🏽|🇫🇷|🇩🇪|👩\u200D👧"},
      {"caf\xE9 it\x92s it\u0092s", "café|it|'s|it|'s"},
      {"null nan", "null|nan"}};
  for (const auto& [text, tokens] : cases) EXPECT_EQ(cut(text), tokens);
  EXPECT_EQ(cut(" it’s\u00A0&amp;  e\u0301,\n好的", Splitting::spaces), "it’s|&amp;|\u00E9,|好的");
  EXPECT_EQ(cut("a b.q\u0301👍🏽", Splitting::characters), "a|b|.|q\u0301|👍🏽");
}

TEST(Tokeniser, LosesNoLetterOfAnyBytes) {
  const Strings pieces{"z", "n", "'",    "t",    ".",    "1",        ",",      "-",      " ",  "&",
                       "#", ";", "\xE2", "\x80", "\xFF", "\xF0\x9F", "\u0334", "\u200D", "\0"s};
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    std::string text;
    for (int i = 0; i < trial % 12; ++i) text += pieces[random() % pieces.size()];
    for (const Splitting splitting : {Splitting::words, Splitting::spaces, Splitting::characters})
      ASSERT_EQ(std::ranges::count(cut(text, splitting), 'z'), std::ranges::count(text, 'z')) << text;
  }
  std::string marks = "q";
  for (int i = 0; i < 100000; ++i) marks += "\u0301\u0316";
  EXPECT_EQ(cut(marks).size(), 1U + 2 * 30);
}

TEST(Tokeniser, ReusesItsMemory) {
  text::Tokeniser tokeniser(Splitting::words);
  const auto read = [&] {
    tokeniser.for_each("A long cafe\u0301 &amp; it’s more than a short string.", [](auto) {});
  };
  read();
  const Index before = allocations_by_this_thread();
  read();
  EXPECT_EQ(allocations_by_this_thread(), before);
}

TEST(Vocabulary, FindsTheFirstExactMatchAndThenLowerCase) {
  Strings words{"apple", "Apple", "apple", "éßя", "US"};
  for (int i = 0; i < 1000; ++i) words.push_back(number_text(i));
  const text::Vocabulary vocabulary(words);
  EXPECT_EQ(text::word_list(vocabulary), words);
  Ids found;
  for (const char* token : {"apple", "Apple", "APPLE", "ÉßЯ", "us", "", "0", "999"})
    found.push_back(vocabulary.find(token));
  EXPECT_THAT(found, ElementsAre(0, 1, 0, 3, -1, -1, 5, 1004));
  EXPECT_EQ(text::Vocabulary().find("a"), -1);
}

class VectorFile : public WithFolder {
 protected:
  static std::string binary(const std::vector<float>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
  }
  WordVectors open(std::string_view content) {
    return WordVectors(write(concat("vectors", ++files), content));
  }

  int files = 0;
};

TEST_F(VectorFile, ReadsAlikeHoweverItWasSaved) {
  const std::string plain = "\" 0.1 -2\n, 3e-1 4\n# 5 6\n";
  const std::string first = binary({0.1F, -2});
  const std::string second = binary({0.3F, 4});
  const std::string third = binary({5, 6});
  for (const std::string& content :
       {plain, "3 2\n" + plain, "term _1_ _2_\n" + plain, "\xEF\xBB\xBF" + plain,
        "\xEF\xBB\xBF\x33 2 \r\n\" 0.1 -2 \r\n\r\n, 3e-1 4 \r\n# 5 6 \r\n \r\n"s,
        "\n\"\t0.1\t-2\n  ,  +.3 \t4.\n#\t5\t6"s, "\" 0.1 -2\r, 3e-1 4\r# 5 6\r"s,
        concat("3 2\n\" ", first, "\n, ", second, "\n# ", third, "\n"),
        concat("3 2\n\" ", first, ", ", second, "# ", third)}) {
    for (const WordVectors& vectors : {open(content), WordVectors(content, nullptr, "memory")}) {
      EXPECT_THAT(text::word_list(vectors.words()), ElementsAre("\"", ",", "#")) << content;
      EXPECT_THAT(values_of(vectors.read_all()), ElementsAre(0.1F, -2, 0.3F, 4, 5, 6)) << content;
      EXPECT_THAT(values_of(vectors.read(Ids{2, 0})), ElementsAre(5, 6, 0.1F, -2)) << content;
    }
  }
}

TEST_F(VectorFile, RoundsEveryNumberAsStrtofDoes) {
  std::mt19937 random(2);
  std::string line = "word";
  std::vector<float> expected;
  for (int i = 0; i < 20000; ++i) {
    std::string number =
        concat(i % 2 == 0 ? "-" : "", i % 3 == 0 ? random() % 12 : 0, ".", std::string(random() % 5, '0'));
    for (auto digits = random() % 10; digits > 0; --digits) number += number_text(random() % 10);
    if (i % 7 == 0) number += "e-05";
    line += " " + number;
    expected.push_back(std::strtof(number.c_str(), nullptr));
  }
  EXPECT_TRUE(values_of(open(line).read_all()) == expected);
}

TEST_F(VectorFile, TakesAnyWord) {
  const WordVectors vectors =
      open(". . . 1 2\n.\u00A0.\u00A0. 3 4\nnull 5 6\nnan 7 8\n7 9 1e-60\nroute 66 1 2\nnull 3 4\n  5 6\n");
  EXPECT_THAT(text::word_list(vectors.words()),
              ElementsAre(". . .", ".\u00A0.\u00A0.", "null", "nan", "7", "route 66", "null", " "));
  EXPECT_THAT(values_of(vectors.read_all()), ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1, 2, 3, 4, 5, 6));
  EXPECT_EQ(vectors.words().find("NULL"), 2);
}

TEST_F(VectorFile, IsRefusedOnOpeningWithTheCause) {
  const std::initializer_list<std::pair<std::string, std::string_view>> cases{
      {"a 1 2\n\nb 1\nc 1 2\n", "line 3 has 1 numbers after 'b', but a vector has 2"},
      {"a 1\nb 1 2\nc 1 2\n", "line 1 has 1"},
      {"2 2\né 1\nb 1 2\n", "line 2 has 1"},
      {"a 1 2\nb 1 2\n. . . 1\n", "line 3 has 1"},
      {"a 1 2\nb 1 2\n5 1\n", "line 3 has 1"},
      {"a 1 2\nb 1 2\nnew york 1\n", "line 3 has 1"},
      {"a 1 2\nb 0.5 1 2\nc 1 2\n", "line 2 has 3"},
      {"3 2\na 1 2 3\nb 1 2 3\nc 1 2 3\n", "a vector has 2 numbers, but its lines have 3"},
      {"3 2\na 1 2\nb 1 2\n", "has 3 words, but it has 2"},
      {"2 2\na " + binary({1, 2}) + "b " + binary({1}), "cut short within word 2 of 2"},
      {"2000000000 2000000000\na " + binary({1, 2}), "cut short within word 1"},
      {"a,0.1,0.2\nb,0.3,0.4\n", "not a word and then numbers"},
      {"", "it is empty"},
      {"term _1_ _2_\n", "no vectors"},
      {"PK\x03\x04", "zip"},
      {"\x1F\x8B\x08", "gzip"},
      {"BZh91AY&SY", "bzip2"},
      {"\xBA\x16\x4F\x2F\x0C", "fastText .bin"},
      {"\xFF\xFEz", "UTF-16"}};
  for (const auto& fault : cases)
    EXPECT_TRUE(refuses(invalid_data, {folder.native(), fault.second}, [&] { open(fault.first); }));
  EXPECT_TRUE(refuses(file, {"directory"}, [&] { const WordVectors vectors(folder); }));
  EXPECT_TRUE(
      refuses(file, {"absent", "No such file"}, [&] { const WordVectors vectors(folder / "absent"); }));
}

TEST_F(VectorFile, RefusesABadNumberWhenItsRowIsRead) {
  const WordVectors vectors = open("a 1 2\nb nan 2\nc 1 -inf\nd 1e39 2\ne 1 2x\n");
  EXPECT_THAT(values_of(vectors.read(Ids{0})), ElementsAre(1, 2));
  for (const int row : {1, 2, 3, 4})
    EXPECT_TRUE(refuses(invalid_data, {"vectors1", concat("line ", row + 1), "finite"},
                        [&] { (void)vectors.read(Ids{row}); }));
  EXPECT_TRUE(refuses(invalid_argument, {"no row 5"}, [&] { (void)vectors.read(Ids{5}); }));
  EXPECT_TRUE(
      refuses(invalid_data, {"'a'", "finite"}, [&] { (void)open("1 1\na " + binary({NAN})).read_all(); }));
  write("vectors1", "");
  EXPECT_TRUE(refuses(file, {"changed"}, [&] { (void)vectors.read(Ids{0}); }));
}

TEST_F(VectorFile, MayBeAPipe) {
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  const auto writer = std::async(std::launch::async, [&] { write("pipe", "a 1 2\n"); });
  EXPECT_THAT(values_of(WordVectors(folder / "pipe").read_all()), ElementsAre(1, 2));
}

TEST_F(VectorFile, TakesMemoryForTheRowsThatAreRead) {
  std::string zeros;
  for (int j = 1; j < 2000; ++j) zeros += " 0.0";
  std::ofstream large(folder / "large");  // 64 MB, as text and as floats
  for (int i = 0; i < 8000; ++i) large << 'w' << i << ' ' << i << zeros << '\n';
  large.close();
  EXPECT_TRUE(holds_in_child([&] {
    const auto peak_kilobytes = [] {
      rusage usage{};
      getrusage(RUSAGE_SELF, &usage);
      return usage.ru_maxrss;
    };
    const ScopedVariable two_threads("OMP_NUM_THREADS", "2");
    Ids rows(100);
    for (int i = 0; i < 100; ++i) rows[i] = 80 * i;
    const auto before = peak_kilobytes();
    const Matrix<float> read = WordVectors(folder / "large").read(rows);
    return read(1) == 80 && read(99) == 7920 && peak_kilobytes() - before < 24000;
  }));
}

using RealVectors = WithRealData<testing::Test>;

TEST_F(RealVectors, AllLoad) {
  const std::initializer_list<std::tuple<const char*, Index, Index, const char*, float>> files{
      {"glove.6B.50d.top10k.txt", 10000, 50, "the", 0.418F},
      {"formats/test_glove.txt", 76, 50, "the", 0.418F},
      {"formats/crime-and-punishment.vec", 291, 5, "и", -0.11189F},
      {"formats/word2vec_pre_kv_c", 1750, 10, "the", -0.561106F},
      {"formats/euclidean_vectors.bin", 2747, 10, "the", std::bit_cast<float>(0x3ED7C8B9)}};
  for (const auto& [name, size, dimension, word, value] : files) {
    const WordVectors vectors(data / "vectors" / name);
    const Matrix<float> all = vectors.read_all();
    EXPECT_EQ(std::tuple(all.rows(), all.columns(), vectors.words().find(word), all(0)),
              std::tuple(size, dimension, 0, value));
  }
}

class GruCorpus : public testing::Test {
 protected:
  gru::Model prepare(const gru::Inputs& x, const gru::Options& options, const WordVectors* given,
                     const gru::Inputs* validation = nullptr) {
    gru::Model model;
    model.options = options;
    model.schema = gru::choose_text(x, label, {}, options);
    std::vector<Index> rows(gru::extent_of(x).rows - held_out);
    std::iota(rows.begin(), rows.end(), 0);
    gru::choose_words(model, {x, rows, validation, given}, threads);
    return model;
  }

  /// As "0 1|2".
  [[nodiscard]] std::string encoded(const gru::Model& model, const gru::Inputs& x) {
    const gru::Corpus corpus = gru::encode(model, x, threads, &coverage);
    Strings rows(corpus.rows());
    for (Index i = 0; i < corpus.rows(); ++i) {
      for (Index t = 0; t < corpus.length(i); ++t)
        rows[i] += concat(t > 0 ? " " : "", corpus.ids[corpus.offsets[i] + t]);
    }
    return join(rows, "|");
  }

  const WordVectors vectors{"a 1\nb 2\nc 3\nd 4\ne 5\n7 6\n", nullptr, "letters"};
  const Column label = Column::categorical("label", {"yes it is so", "no it is not"});
  Index held_out = 0;
  int threads = 1;
  text::Coverage coverage;
};

TEST_F(GruCorpus, KeepsTheUsedAndSpareWordsAndCountsCoverage) {
  const Strings texts{"E x c", "", "x y x"};
  const Strings more{"d"};
  const gru::Inputs validation(more);
  const gru::Model model =
      prepare(texts, {.unknown = gru::Unknown::mean, .spare_words = 1}, &vectors, &validation);
  EXPECT_THAT(text::word_list(model.words), ElementsAre("a", "c", "d", "e"));
  EXPECT_THAT(values_of(model.weights.vectors), ElementsAre(1, 3, 4, 5, 3.25));
  EXPECT_EQ(encoded(model, texts), "3 4 1||4 4 4");

  EXPECT_EQ(
      encoded(prepare(texts, {.max_tokens = 2}, &vectors), Column::text("", {"x E x c a", "", "y", "y"})),
      "4 2|||");
  EXPECT_THAT((std::array{coverage.texts, coverage.empty_texts, coverage.tokens, coverage.known_tokens,
                          coverage.distinct_tokens, coverage.known_distinct_tokens}),
              ElementsAre(4, 3, 7, 3, 5, 3));
  EXPECT_THAT(coverage.commonest_unknown,
              ElementsAre(testing::FieldsAre("x", 2), testing::FieldsAre("y", 2)));
  EXPECT_TRUE(refuses(invalid_data, {"no token"}, [&] { prepare(Strings{"x"}, {}, &vectors); }));
}

TEST_F(GruCorpus, LearnsTheCommonWordsOfTheTrainingRows) {
  held_out = 1;
  const Strings texts{"z B b once", "Z z a a", "held held once"};
  const gru::Model model = prepare(texts, {.unknown = gru::Unknown::zero, .dimension = 50}, nullptr);
  EXPECT_THAT(text::word_list(model.words), ElementsAre("z", "a", "b"));
  const auto [least, greatest] = std::ranges::minmax(model.weights.vectors.values());
  EXPECT_TRUE(least >= -0.1F && least < -0.09F && greatest > 0.09F && greatest <= 0.1F);
  EXPECT_EQ(std::ranges::count(model.weights.vectors.row(3), 0), 50);
  EXPECT_TRUE(refuses(invalid_data, {"min_count"}, [&] { prepare(texts, {.min_count = 4}, nullptr); }));
}

TEST_F(GruCorpus, IsTheSameOnAnyThreads) {
  Strings texts(20000);
  for (int i = 0; i < 20000; ++i)
    texts[i] = concat("Word", i % 997, " and w", i * 7 % 6007, ", number ", i, ".");
  const gru::Model one = prepare(texts, {}, nullptr);
  const std::string ids = encoded(one, texts);
  const Index tokens = coverage.known_tokens;
  threads = 3;
  const gru::Model three = prepare(texts, {}, nullptr);
  EXPECT_TRUE(three.weights == one.weights && encoded(three, texts) == ids &&
              coverage.known_tokens == tokens);
}

TEST_F(GruCorpus, FindsAndReadsTheColumnsOfText) {
  const Column id = Column::categorical("id", {"a1", "b2"});
  const Column title = Column::categorical("title", {"a b", ""});
  const Column body = Column::categorical("body", {"c d e", "e e"});
  const Column number = Column::numeric("number", {NAN, 7});
  const gru::Model plain = prepare(Table({id, label, body, number}), {}, &vectors);
  EXPECT_EQ(encoded(plain, Table({body, id})), "2 3 4|4 4");
  EXPECT_EQ(encoded(plain, Strings{"b"}), "1");
  EXPECT_TRUE(refuses(invalid_argument, {"no column 'body'"}, [&] { (void)encoded(plain, Table({id})); }));

  const Table table({title, label, number, body});
  const gru::Model several = prepare(table, {.text = {"BODY", 0, "number"}, .max_tokens = 4}, &vectors);
  EXPECT_EQ(encoded(several, Table({number, body, title})), "2 3 4 0|4 4 5");
  EXPECT_TRUE(refuses(invalid_argument, {"'title'", "'body'", "option 'text'"},
                      [&] { prepare(table, {}, &vectors); }));
  EXPECT_TRUE(refuses(invalid_argument, {"target"}, [&] { prepare(table, {.text = {"label"}}, &vectors); }));
  EXPECT_TRUE(refuses(invalid_argument, {"twice"}, [&] {
    prepare(table, {.text = {"title", 0}}, &vectors);
  }));
  EXPECT_TRUE(refuses(invalid_data, {"no column of text"}, [&] {
    prepare(Table({number, label}), {}, &vectors);
  }));
}

TEST_F(GruCorpus, ChecksIdsAndOffsets) {
  const std::vector<Index> offsets{1, 2, 2, 5};
  const auto with = [&](const Ids& ids) { return gru::TokenIds{offsets, ids}; };
  const Ids ids{-9, 1, 3, 0, 2};
  const gru::Model given = prepare(with(ids), {.max_tokens = 2}, &vectors);
  EXPECT_EQ(encoded(given, with(ids)), "1||3 0");
  EXPECT_TRUE(refuses(invalid_data, {"row 2", "id 6"}, [&] { (void)encoded(given, with({0, 0, 0, 0, 6})); }));
  EXPECT_TRUE(refuses(invalid_data, {"row 0", "id 6"}, [&] {
    prepare(with({0, 6, 0, 0, 0}), {}, &vectors);
  }));
  EXPECT_TRUE(refuses(invalid_data, {"id 2000000000"}, [&] {
    prepare(with({0, 2000000000, 0, 0, 0}), {}, nullptr);
  }));

  const gru::Model learned = prepare(with(ids), {.max_tokens = 2}, nullptr);
  EXPECT_EQ(encoded(learned, with({0, 4, 9, 3, 1})), "||3 1");
  EXPECT_EQ(std::pair(coverage.tokens, coverage.known_tokens), std::pair(Index{4}, Index{2}));
  EXPECT_EQ(encoded(prepare(with(ids), {.unknown = gru::Unknown::zero}, nullptr), with({0, 4, 9, 3, 1})),
            "4||4 3 1");
  EXPECT_TRUE(refuses(invalid_data, {"id -1"}, [&] { (void)encoded(learned, with({0, -1, 0, 0, 0})); }));
  EXPECT_TRUE(refuses(invalid_argument, {"no words"}, [&] { (void)encoded(learned, Strings{"a"}); }));
  for (const std::vector<Index>& bad : {std::vector<Index>{}, {-1, 0}, {0, 2, 1}, {0, 6}})
    EXPECT_TRUE(refuses(invalid_argument, {"offset"}, [&] {
      (void)encoded(given, gru::TokenIds{bad, ids});
    }));

  gru::Model series;
  series.options.max_tokens = 2;
  series.input_scaling.resize(3);
  EXPECT_EQ(encoded(series, gru::Series{offsets, Matrix<float>(5, 3)}), "1||2 3");
  EXPECT_TRUE(refuses(invalid_data, {"2 columns"}, [&] {
    (void)encoded(series, gru::Series{offsets, Matrix<float>(5, 2)});
  }));
  EXPECT_TRUE(refuses(invalid_argument, {"reads a Series"}, [&] { (void)encoded(series, with(ids)); }));
}

}  // namespace
}  // namespace lockstep::test
