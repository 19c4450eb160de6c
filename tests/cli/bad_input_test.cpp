#include "tool.hpp"

namespace lockstep::test {
namespace {

class BadInput : public Tool {
 protected:
  std::string refusal_of_data(const std::string& content) {
    write("bad.csv", content);
    return refusal("fit gbdt bad.csv --target y --out model");
  }
};

TEST_F(BadInput, AnUnknownWordGetsTheNearest) {
  EXPECT_THAT(refusal(""), mentions("fit, predict"));
  EXPECT_THAT(refusal("predcit model train.csv"), mentions("did you mean 'predict'"));
  EXPECT_THAT(refusal("fit gbt train.csv"), mentions("did you mean 'gbdt'"));
  EXPECT_THAT(refusal(fit_late + "--out model --max-leafs 8"), mentions("--max-leafs", "'--max-leaves'"));
  EXPECT_THAT(refusal(fit_late + "--ouut=model"), mentions("--ouut", "'--out'"));
  EXPECT_THAT(refusal("fit gbdt train.csv --target lat --out model"), mentions("did you mean 'late'"));
}

TEST_F(BadInput, ABadValueNamesItsFlag) {
  EXPECT_THAT(refusal(fit_late + "--out model --max-bins 999"), mentions("--max-bins", "999", "2 to 256"));
  EXPECT_THAT(refusal(fit_late + "--out model --l2 -1"), mentions("--l2", "-1"));
  EXPECT_THAT(refusal(fit_late + "--out model --threads many"), mentions("--threads", "many"));
  EXPECT_THAT(refusal(fit_late + "--out model --header maybe"), mentions("--header", "maybe"));
  EXPECT_THAT(refusal(fit_late + "--out model --device tpu"), mentions("tpu"));
  EXPECT_THAT(refusal(fit_late + "--out model --ignore 3"), mentions("--ignore", "is the target"));
  EXPECT_THAT(refusal(fit_late), mentions("--out"));
  EXPECT_THAT(refusal("fit gbdt train.csv --out model"), mentions("--target"));
}

TEST_F(BadInput, BadDataNamesItsPlace) {
  EXPECT_THAT(refusal("fit gbdt absent.csv --target y --out model"), mentions("absent.csv", "No such file"));
  EXPECT_THAT(refusal("fit gbdt . --target y --out model"), mentions("folder"));
  EXPECT_THAT(refusal_of_data(""), mentions("bad.csv", "no rows"));
  EXPECT_THAT(refusal_of_data("x,y\n1,1\n2,\n3,0\n"), mentions("label", "missing"));
  EXPECT_THAT(refusal_of_data("x,y\n1,1\n2,inf\n3,5\n4,6\n"), mentions("label", "inf"));
  EXPECT_THAT(refusal_of_data("x,y\n1,1\n2,0\n3,1\n\"4\n\x1B\",0\n"), mentions("line 5", "--as-text"));
  write("short.txt", "1\n0\n");
  EXPECT_THAT(refusal("fit gbdt train.csv --labels short.txt --out model"), mentions("2 labels", "300 rows"));
}

TEST_F(BadInput, DataMustSuitTheModel) {
  output(fit_late + "--out model");
  write("no_size.csv", "sise,town\n1,Lyon\n");
  EXPECT_THAT(refusal("predict model no_size.csv --out predictions.csv"), mentions("'size'", "'sise'"));
  write("no_target.csv", "size,town\n1,Lyon\n");
  EXPECT_THAT(refusal("evaluate model no_target.csv"), mentions("'late'"));
  EXPECT_THAT(refusal(fit_late + "--valid no_target.csv --out other"), mentions("no_target.csv", "'late'"));
  write("new_class.csv", "size,town,late\n1,Lyon,maybe\n");
  EXPECT_THAT(refusal("evaluate model new_class.csv"), mentions("'maybe'"));
}

TEST_F(BadInput, ADamagedModelIsRefused) {
  output(fit_late + "--out model");
  std::string bytes = file("model");
  write("cut", bytes.substr(0, bytes.size() / 2));
  bytes.back() ^= 1;
  write("altered", bytes);
  for (const std::string name : {"cut", "altered", "train.csv", "absent"}) {
    EXPECT_THAT(refusal("predict " + name + " train.csv"), mentions(name));
  }
}

TEST_F(BadInput, TheOutputIsCheckedBeforeTheDataIsRead) {
  const std::string fit = "fit gbdt absent.csv --target y --out ";
  EXPECT_THAT(refusal(fit + "no/such/model"), mentions("cannot write no/such/model"));
  EXPECT_THAT(refusal(fit + "train.csv/model"), mentions("train.csv/model"));
  EXPECT_THAT(refusal(fit + "."), mentions("cannot write ."));
}

TEST_F(BadInput, AnInputIsNeverOverwritten) {
  output(fit_late + "--out model");
  std::filesystem::create_symlink("train.csv", folder / "link");
  const std::string before = file("train.csv") + file("model");
  for (const std::string& command :
       {fit_late + "--out ./train.csv", fit_late + "--out link", fit_late + "--from model --out model"}) {
    EXPECT_THAT(refusal(command), mentions("overwrite"));
  }
  EXPECT_THAT(refusal("predict model train.csv --out model"), mentions("overwrite"));
  EXPECT_EQ(file("train.csv") + file("model"), before);
}

}  // namespace
}  // namespace lockstep::test
