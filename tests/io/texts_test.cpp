// Files of free text.
#include "reading.hpp"

namespace lockstep::test {
namespace {

using CsvTexts = Reading;

/// As a model that reads text would have it.
io::ReadOptions for_model(const std::string& name = "text") {
  return {.schema =
              Schema{.inputs = {{name, 1, true, {}}}, .target = {"y", 0, true, {"0", "1"}}, .width = 2}};
}

TEST_F(CsvTexts, StayAsWritten) {
  for (const std::string text : {"null", "NaN", "NA", "TRUE", "007", "1.50", "2024-02-29", "01/02/2024"}) {
    const std::string content = "y,text\nNA," + text + "\n";
    const std::string expected = "text$" + text + "|";
    EXPECT_EQ(table(content, {.missing = {text}, .used = {"y"}, .texts = true}), "y#| " + expected);
    EXPECT_EQ(notes, "");
    io::ReadOptions options = for_model();
    options.missing = {text};
    EXPECT_THAT(table(content, options), testing::EndsWith(expected));
  }
}

TEST_F(CsvTexts, AreNotRewrittenToMatchTheTrainingRows) {
  const Schema schema = io::schema_of(Table({Column::categorical("text", {"true", "7"})}));
  EXPECT_EQ(table("text\nTRUE\n", {.schema = schema}), "text$true|");
  EXPECT_EQ(table("text\nTRUE\n", {.schema = schema, .texts = true}), "text$TRUE|");
}

TEST_F(CsvTexts, ABlankLineIsARowOfOneColumnExceptAtTheEnd) {
  for (const char* saved :
       {"text\n\na\n\n\nb\n", "\ntext\r\n\r\na\r\n  \r\n\"\"\r\nb\r\n\r\n\r\n", "text\r\ra\r\r\rb"})
    EXPECT_EQ(table(saved, for_model()), "text$|a|||b|") << saved;
  EXPECT_EQ(table("\nthis is good\n\nbad\n", for_model()), "$|this is good||bad|");
  EXPECT_EQ(table("text\n\"a\n\nb\"\n\nc\n\"\"\n", for_model()), "text$a\n\nb||c||");
  EXPECT_EQ(table("y,text\n1,a\n\n0,\n", for_model()), "y$1|0| text$a||");
}

TEST_F(CsvTexts, PlainLinesKeepTheirCommasAndQuotes) {
  EXPECT_EQ(table("text\na, b\nc, d\n\"e, f\"\n", for_model()), "text$a, b|c, d|e, f|");
  EXPECT_EQ(table("it is good\n\"so\" so, so\nbad\n", for_model("")), "$it is good|\"so\" so, so|bad|");
  EXPECT_EQ(table("1 2:3 4:5\n0 1:1 2:2\n", for_model("")), "$1 2:3 4:5|0 1:1 2:2|");
  EXPECT_EQ(table("well, it is\nbad\nx, y, z\nso, so\n", for_model("")), "$well, it is|bad|x, y, z|so, so|");
  EXPECT_THAT(notes, mentions("one text", "option 'separator'"));

  const std::string doubtful = "well, it is\nso, so\nbad\n";
  io::ReadOptions options = for_model("");
  options.header = false;
  EXPECT_THAT(refusal(doubtful, options), mentions("line 3", "option 'separator'"));
  options.separator = io::no_separator;
  EXPECT_EQ(table(doubtful, options), "$well, it is|so, so|bad|");
}

TEST_F(CsvTexts, AShortFirstLineIsAHeaderOnlyIfItIsNamed) {
  EXPECT_THAT(refusal("hello\n007\ntrue\n", for_model()), mentions("line 1", "option 'header'"));
  EXPECT_EQ(table("hello\n007\n", {.as_text = {"hello"}, .texts = true}), "hello$007|");
  EXPECT_EQ(table("one short text\n", for_model()), "$one short text|");
}

TEST_F(CsvTexts, WordVectorsMayBeCompressed) {
  using std::operator""sv;
  constexpr auto gzip =
      "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x4b\x54\x30\x54\x30\xe2"
      "\x4a\x52\x30\x56\x30\xe1\x02\x00\x27\x83\x37\x2d\x0c\x00\x00\x00"sv;
  for (const std::string_view content : {gzip, "a 1 2\nb 3 4\n"sv}) {
    const text::WordVectors vectors = io::read_vectors(write("vectors", content));
    EXPECT_EQ(vectors.words().find("b"), 1);
    const Matrix<float> all = vectors.read_all();
    EXPECT_THAT(std::vector(all.values().begin(), all.values().end()), testing::ElementsAre(1, 2, 3, 4));
  }
}

}  // namespace
}  // namespace lockstep::test
