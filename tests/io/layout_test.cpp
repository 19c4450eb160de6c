#include "reading.hpp"

namespace lockstep::test {
namespace {

using CsvLayout = Reading;

TEST_F(CsvLayout, EveryWayOfSavingGivesTheCleanTable) {
  const std::string clean = table("size,town,n\n1.5,Lyon,3\n-2,\"Ay, Marne\",\n");
  EXPECT_EQ(clean, "size#1.5|-2| town$Lyon|Ay, Marne| n#3||");
  EXPECT_EQ(notes, "");
  for (const char* saved : {
           "size,town,n\r\n1.5,Lyon,3\r\n-2,\"Ay, Marne\",",
           "size,town,n\r1.5,Lyon,3\r-2,\"Ay, Marne\",\r",
           "\xEF\xBB\xBFsize,town,n\n1.5,Lyon,3\n-2,\"Ay, Marne\",\n",
           "size\ttown\tn\n1.5\tLyon\t3\n-2\tAy, Marne\t\n",
           "size|town|n\n1.5|Lyon|3\n-2|Ay, Marne|\n",
           "size;town;n\n1,5;Lyon;3\n-2;Ay, Marne;\n",
           "sep=;\nsize;town;n\n1,5;Lyon;3\n-2;Ay, Marne;\n",
           "size,town,n\n\"1,5\",Lyon,3\n-2,\"Ay, Marne\",\n",
           "size, town, n\n1.5, \"Lyon\" , 3\n-2, \"Ay, Marne\", \n",
           "\"size\",\"town\",\"n\"\n\"1.5\",\"Lyon\",\"3\"\n\"\",\"\",\"\"\n\"-2\",\"Ay, Marne\",\"\"\n",
           "\n\nsize,town,n\n\n1.5,Lyon,3\n,,\n  \n-2,\"Ay, Marne\",\n,,\n\n",
           "Towns, 2024\n\nsize,town,n\n1.5,Lyon,3\n-2,\"Ay, Marne\",\n",
           "Towns,,\n,,\nsize,town,n\n1.5,Lyon,3\n-2,\"Ay, Marne\",\n",
           "size,town,n,\n1.5,Lyon,3,\n-2,\"Ay, Marne\",,\n",
           "size,town,n\n1.5,Lyon,3,\n-2,\"Ay, Marne\",,\n",
           ",size,town,n\n,1.5,Lyon,3\n,-2,\"Ay, Marne\",\n",
           "size,town,n\n1.5,Lyon,3\n-2,\"Ay, Marne\",#N/A\n",
       }) {
    EXPECT_EQ(table(saved), clean) << saved;
  }
}

TEST_F(CsvLayout, ReadsOtherEncodings) {
  const std::string expected = "ville$Besançon près de l'été|Orléans à côté| n#1|2|";
  const std::string windows =
      "ville,n\nBesan\xE7on pr\xE8s de l'\xE9t\xE9,1\nOrl\xE9\x61ns \xE0 c\xF4t\xE9,2\n";
  std::string wide;
  for (const char c : windows) wide += {c, '\0'};

  EXPECT_EQ(table(windows), expected);
  EXPECT_THAT(notes, mentions("option 'encoding'"));
  EXPECT_EQ(table("\xFF\xFE" + wide), expected);
  EXPECT_EQ(table(wide, {.encoding = "utf-16le"}), expected);
  EXPECT_THAT(refusal(windows, {.encoding = "utf-8"}), mentions("byte 13", "option 'encoding'"));
  EXPECT_THAT(refusal(windows, {.encoding = "klingon"}), mentions("klingon"));
  EXPECT_THAT(refusal(std::string("a\0b\0", 4)), mentions("option 'encoding'"));
}

TEST_F(CsvLayout, ReadsGzipAndRefusesItCutShort) {
  using namespace std::string_view_literals;
  constexpr auto gzip =
      "\x1F\x8B\x08\x00\x00\x00\x00\x00\x02\x03\x4B\xD4\x49\xE2\x32\xD4\x31\xE2\x02\x00\x7B\x07\x97\x0A\x08\x00\x00\x00"sv;
  EXPECT_EQ(table(gzip), "a#1| b#2|");
  EXPECT_THAT(refusal(gzip.substr(0, 16)), mentions("runcated"));
}

TEST_F(CsvLayout, AHeaderlessTableHasEmptyNames) {
  EXPECT_EQ(table("T,2,8\nI,5,12\n"), "$T|I| #2|5| #8|12|");
  EXPECT_EQ(table("1,5;2,5\n3,5;4\n"), "#1.5|3.5| #2.5|4|");
  EXPECT_EQ(table("7,2,a|b\n3,4,c|d\n"), "#7|3| #2|4| $a|b|c|d|");
  EXPECT_EQ(table("  1.5   2\n 30     4 \n"), "#1.5|30| #2|4|");
  EXPECT_EQ(table("ham\thello\nspam\twin\nham\tbye\n"), "$ham|spam|ham| $hello|win|bye|");
  EXPECT_EQ(table("NA,2\n1,3\n"), "#|1| #2|3|");
  EXPECT_EQ(table("7,,\n1,3,4\n5,6,2\n"), "#7|1|5| #|3|6| #|4|2|");
}

TEST_F(CsvLayout, AsksWhereTheFirstRowCouldBeEither) {
  for (const char* content : {"name,town\nAda,London\nAlan,Leeds\n", "land,2019,2020\nPeru,5,6\nChad,7,8\n",
                              "0,1,2\n5,3,9\n", "1,x\n2,3\n4,5\n"}) {
    EXPECT_THAT(refusal(content), mentions("line 1", "option 'header'")) << content;
  }
  EXPECT_EQ(table("0,1,2\n5,3,9\n", {.header = true}), "0#5| 1#3| 2#9|");
  EXPECT_EQ(table("0,1,2\n5,3,9\n", {.header = false}), "#0|5| #1|3| #2|9|");
  EXPECT_EQ(table("0,1,y\n5,3,9\n", {.header = true}), "0#5| 1#3| y#9|");
}

TEST_F(CsvLayout, TellsOfATitleAndNamesABlankHeading) {
  EXPECT_EQ(table("Report\n,a,b\n0,1,2\n1,3,4\n"), "unnamed_0#0|1| a#1|3| b#2|4|");
  EXPECT_THAT(notes, mentions("line 2", "option 'skip_lines'"));
  EXPECT_EQ(table("made,today\na,b\n1,2\n", {.skip_lines = 1}), "a#1| b#2|");
}

TEST_F(CsvLayout, ATitleIsNotTakenForAHeader) {
  const std::string content = "Report,,\n7,2,5\n4,9,6\n";
  EXPECT_THAT(refusal(content), mentions("line 1", "option 'skip_lines'"));
  EXPECT_EQ(table(content, {.skip_lines = 1}), "#7|4| #2|9| #5|6|");
}

TEST_F(CsvLayout, TellsOfARowOfTotals) {
  table("town,n\nLyon,1\nNice,2\nTotal,3\n");
  EXPECT_THAT(notes, mentions("line 4", "'Total'"));
}

TEST_F(CsvLayout, NeverDropsOrPadsARow) {
  EXPECT_THAT(refusal("a,b,c\n1,2,3\n\n4,5\n6,7,8\n"), mentions("line 4 has 2 cells", "has 3"));
  EXPECT_THAT(refusal("a,b\n1,2\n3,4,5\n6,7\n"), mentions("line 3 has 3 cells"));
  EXPECT_THAT(refusal("9,9\n1,2,5\n4,5,7\n6,7,1\n"), mentions("line 1 has 2 cells"));
  EXPECT_EQ(table("a\n1\n\"\"\n3\n"), "a#1||3|");
}

TEST_F(CsvLayout, NeverLetsAQuoteMergeRows) {
  EXPECT_EQ(table("1\t\"Hi\" she said\n2\t\"open\n3\tshut\"\n"), "#1|2|3| $\"Hi\" she said|\"open|shut\"|");
  EXPECT_THAT(refusal("n,t\n1,\"open\n2,b\n"), mentions("line 2", "option 'quoting'"));
  const std::string dittos = "n,t\n1,a\n2,\"\n3,\"\n";
  EXPECT_THAT(refusal(dittos), mentions("line 3", "option 'quoting'"));
  EXPECT_EQ(table(dittos, {.quoting = false}), "n#1|2|3| t$a|\"|\"|");
  EXPECT_EQ(table("n,t\n1,5\" nail\n2,\"two\nlines\"\n"), "n#1|2| t$5\" nail|two\nlines|");
}

TEST_F(CsvLayout, RefusesWhatHoldsNoTable) {
  EXPECT_THAT(refusal(""), mentions("data: there are no rows"));
  EXPECT_THAT(refusal("a,b\n\n"), mentions("header but no rows"));
  EXPECT_THAT(refusal("a,a\n1,2\n"), mentions("two columns are named 'a'"));
  EXPECT_THAT(refusal("PK\x03\x04"), mentions("save its table as CSV"));
}

TEST_F(CsvLayout, KeepsTheOrderOfRowsAcrossBlocksAndThreads) {
  constexpr int rows = 300'000;
  std::string content = "n,t\n";
  for (int i = 0; i < rows; ++i) content += std::to_string(i) + ",\"a\n" + std::string(60, 'b') + "\"\n";
  const Table read = io::read_table(write("data", content), {.threads = 3});
  ASSERT_EQ(read.rows(), rows);
  for (int i = 0; i < rows; ++i) ASSERT_EQ(read.columns()[0].numbers()[i], i);
}

}  // namespace
}  // namespace lockstep::test
