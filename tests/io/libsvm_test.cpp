#include "reading.hpp"

namespace lockstep::test {
namespace {

using testing::ElementsAre;
using Libsvm = Reading;

TEST_F(Libsvm, ReadsLabelsQueriesAndUnsortedIndices) {
  const io::Data read =
      io::read(write("data", "# made, by us\n+1 qid:7 3:0.5 1:-2 \r\n\n-1\tqid:7 # empty\n2.5 qid:9 0:1e2"));
  const auto& [x, labels, queries] = std::get<io::SparseData>(read);
  EXPECT_THAT(labels, ElementsAre(1, -1, 2.5));
  EXPECT_THAT(queries, ElementsAre(7, 7, 9));
  EXPECT_THAT(x.offsets, ElementsAre(0, 2, 2, 3));
  EXPECT_THAT(x.indices, ElementsAre(1, 3, 0));
  EXPECT_THAT(x.values, ElementsAre(-2, 0.5, 100));
  EXPECT_EQ(x.columns, 4);
}

TEST_F(Libsvm, FilesAgreeWhicheverIndicesTheyHold) {
  const io::SparseData train = io::read_libsvm(write("train", "1 0:1 2:5\n"));
  const io::ReadOptions like_train{.schema = io::schema_of(train.x)};
  for (const char* content : {"1 1:4\n", "1 1:4 9:1\n"}) {
    const io::SparseData test = io::read_libsvm(write("test", content), like_train);
    EXPECT_EQ(test.x.columns, 3);
    EXPECT_THAT(test.x.indices, ElementsAre(1));
  }
}

TEST_F(Libsvm, NamesTheLineOfAFault) {
  EXPECT_THAT(refusal("1 1:1\n\n0 2:x\n"), mentions("line 3", "'2:x'"));
  EXPECT_THAT(refusal("1 1:\n0 2:1\n"), mentions("line 1", "'1:'"));
  EXPECT_THAT(refusal("1 1:1\n0 2:1 2:3\n"), mentions("line 2", "index 2 twice"));
  EXPECT_THAT(refusal("1 1:1\n0 -1:1\n"), mentions("line 2", "index -1"));
  EXPECT_THAT(refusal("1 1:1\n0 4294967297:1\n"), mentions("line 2", "index 4294967297"));
  EXPECT_THAT(refusal("1 1:1\n1,2 1:1\n"), mentions("line 2", "'1,2'", "label"));
  EXPECT_THAT(refusal("1 qid:1 1:1\n0 1:1\n"), mentions("line 2", "no qid"));
}

TEST_F(Libsvm, ATableOfTimesIsNotMistakenForIt) {
  EXPECT_EQ(table("n\tat\n1\t12:30\n"), "n#1| at$12:30|");
  EXPECT_EQ(table("1\t12:30\n", {.separator = '\t'}), "#1| $12:30|");
}

}  // namespace
}  // namespace lockstep::test
