#include "reading.hpp"

namespace lockstep::test {
namespace {

using CsvTypes = Reading;

TEST_F(CsvTypes, ReadsNumbersAsSpreadsheetsShowThem) {
  EXPECT_EQ(table("x\ty\n$1,234.50\t1\n(5)\t1\n12.5%\t1\n\u22123\t1\n+1e3\t1\n1 000\t1\n"),
            "x#1234.5|-5|0.125|-3|1000|1000| y#1|1|1|1|1|1|");
  EXPECT_EQ(table("x;y\n1.234;0,5\n2.000,25 \u20AC;1\n"), "x#1234|2000.25| y#0.5|1|");
}

TEST_F(CsvTypes, AsksWhereAMarkCouldBeEither) {
  EXPECT_THAT(refusal("x\ty\n7\t1\n1,234\t2\n"),
              mentions("line 3", "'1,234'", "column 'x'", "option 'decimal'"));
  EXPECT_THAT(refusal("x;y\n1.234;1\n"), mentions("'1.234'", "option 'decimal'"));
  EXPECT_EQ(table("x\ty\n1,234\t1\n", {.decimal = ','}), "x#1.234| y#1|");
  EXPECT_EQ(table("x\ty\n1,234\t1\n", {.decimal = '.'}), "x#1234| y#1|");
  EXPECT_EQ(table("x,y\n1.234,1\n"), "x#1.234| y#1|");
}

TEST_F(CsvTypes, ASlipDoesNotTurnNumbersIntoCategories) {
  const std::string content = "t,age\n\"a\nb\",31\n\nc,4O\nd,52\ne,18\n";
  EXPECT_THAT(refusal(content), mentions("line 5", "'4O'", "column 'age'", "option 'as_text'"));
  EXPECT_THAT(table(content, {.as_text = {"AGE"}}), mentions("age$31|4O|52|18|"));
  EXPECT_THAT(table(content, {.used = {"t"}}), mentions("age$31|4O|52|18|"));
  EXPECT_THAT(table(content, {.missing = {"4O"}}), mentions("age#31||52|18|"));
  EXPECT_THAT(refusal("x\ty\n1.5\t1\n2.5\t1\n3,5\t1\n4.5\t1\n"), mentions("line 4", "'3,5'"));
  EXPECT_THAT(refusal("x\n1\n2\n3\nunknown\nunknown\nunknown\nunknown\n"), mentions("line 5", "'unknown'"));
}

TEST_F(CsvTypes, MissingSpellingsAreCategoriesAmongText) {
  EXPECT_EQ(table("x,land\n1,NA\nNA,None\nnull,FR\n?,\n"), "x#1|||| land$NA|None|FR||");
  EXPECT_THAT(notes, mentions("'NA'", "column 'land'", "option 'missing'"));
  EXPECT_EQ(table("x,land\n1,NA\n-999,FR\n", {.missing = {"NA", "-999"}}), "x#1|| land$|FR|");
}

TEST_F(CsvTypes, IdentifiersKeepEveryDigit) {
  const std::string content = "zip,id,n\n08123,9007199254740993,9007199254740992\n8123,9007199254740992,0\n";
  EXPECT_EQ(table(content), "zip$08123|8123| id$9007199254740993|9007199254740992| n#9007199254740992|0|");
  EXPECT_THAT(notes, mentions("'08123'", "'9007199254740993'", "option 'as_number'"));
  EXPECT_THAT(table(content, {.as_number = {0}}), mentions("zip#8123|8123|"));
}

TEST_F(CsvTypes, BooleansHaveOneSpelling) {
  const Table read = io::read_table(write("data", "b\nTRUE\nfalse\nTrue\nNA\n"));
  EXPECT_EQ(outline(read), "b$true|false|true||");
  EXPECT_EQ(read["b"].levels().size(), 2U);
}

TEST_F(CsvTypes, DatesAreDaysSince1970) {
  for (const std::string day :
       {"2024-02-29", "2024/2/29", "29.02.2024", "2/29/24", "29-Feb-24", "February 29, 2024"}) {
    EXPECT_EQ(table("day\tn\n" + day + "\t1\n"), "day#19782| n#1|") << day;
  }
  for (const std::string moment : {"1970-01-02T18:00:00Z", "1970-01-02 18:00", "2 Jan 1970 6:00 PM",
                                   "1970-01-03T03:30:00.000+09:30", "1970-01-02 13:00:00 -0500"}) {
    EXPECT_EQ(table("at\tn\n" + moment + "\t1\n"), "at#1.75| n#1|") << moment;
  }
  EXPECT_EQ(table("version,n\n1.2.10,1\n"), "version$1.2.10| n#1|");
  EXPECT_THAT(refusal("day\n2023-01-01\n2023-01-02\n2023-01-03\n2023-02-29\n"),
              mentions("line 5", "not a date"));
}

TEST_F(CsvTypes, DatesAsTextKeepTheirSpelling) {
  const std::string content = "day,n\n29-Feb-24,1\nNA,2\n";
  EXPECT_EQ(table(content, {.dates_as_text = true}), "day$29-Feb-24|| n#1|2|");
  EXPECT_EQ(table(content, {.as_number = {"day"}, .dates_as_text = true}), "day#19782|| n#1|2|");
}

TEST_F(CsvTypes, AsksWhereTheDayCouldBeEither) {
  const std::string content = "day\n01/02/1970\n";
  EXPECT_THAT(refusal(content), mentions("'01/02/1970'", "option 'date_order'"));
  EXPECT_EQ(table(content, {.date_order = io::DateOrder::day_first}), "day#31|");
  EXPECT_EQ(table(content, {.date_order = io::DateOrder::month_first}), "day#1|");
  EXPECT_EQ(table(content + "13/01/1970\n"), "day#31|12|");
}

/// Of a table with the columns y, code, flag, size and note, the last of them ignored.
Schema trained_schema() {
  return {.inputs = {{"code", 1, true, {"07", "7", "x"}},
                     {"flag", 2, true, {"false", "true"}},
                     {"size", 3, false, {}}},
          .target = {"y", 0, true, {"0.5", "1"}},
          .width = 5};
}

TEST_F(CsvTypes, ASchemaGivesEachColumnItsKind) {
  const io::ReadOptions options{.schema = trained_schema()};
  EXPECT_EQ(table("SIZE;extra;flag;code;y\n007;1.50;TRUE;7;0,50\n8;2;False;8;1,0\n", options),
            "SIZE#7|8| extra$1.50|2| flag$true|false| code$7|8| y$0.5|1|");
  EXPECT_THAT(refusal("code,flag,size\n7,true,big\n", options), mentions("line 2", "'big'", "not a number"));
}

TEST_F(CsvTypes, ASchemaMatchesByPositionWithOrWithoutTheTarget) {
  const io::ReadOptions options{.schema = trained_schema()};
  EXPECT_EQ(table("1,7,true,3,\n", options), "$1| $7| $true| #3| $|");
  EXPECT_EQ(table("7,true,3,4\n", options), "$7| $true| #3| $4|");
  EXPECT_EQ(table("7,true,3\n", options), "$7| $true| #3|");
}

TEST_F(CsvTypes, ALongIdentifierDoesNotMatchItsNeighbour) {
  const Schema schema{.inputs = {{"id", 0, true, {"9007199254740992"}}}, .target = {}, .width = 1};
  EXPECT_EQ(table("id\n9007199254740993\n", {.schema = schema}), "id$9007199254740993|");
}

}  // namespace
}  // namespace lockstep::test
