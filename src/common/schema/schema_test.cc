#include "schema/schema.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "schema/pattern.h"

namespace berth {
namespace {

Object object(std::string_view text) { return parse_json(text).value().as_object(); }

// Empty if they fit.
std::string problem(std::string_view schema, std::string_view arguments) {
  const auto checked = check_arguments(object(schema), parse_json(arguments).value());
  return checked ? "" : checked.error().message;
}

std::string fault(std::string_view schema) {
  const auto checked = check_schema(object(schema));
  return checked ? "" : checked.error().message;
}

TEST(Schema, NamesThePlacesThatDoNotFit) {
  constexpr std::string_view kSchema = R"({"type":"object","required":["path"],
    "additionalProperties":false,"properties":{"path":{"type":"string"},
    "rows":{"items":{"properties":{"n":{"type":"integer","minimum":1}}}}}})";
  EXPECT_EQ(problem(kSchema, R"({"path":"a","rows":[{"n":1}]})"), "");
  EXPECT_PRED2(contains, problem(kSchema, "{}"), "required property 'path'");
  EXPECT_PRED2(contains, problem(kSchema, R"({"path":1})"), "path: ");
  EXPECT_PRED2(contains, problem(kSchema, R"({"path":"a","pth":1})"), "'pth'");
  EXPECT_PRED2(contains, problem(kSchema, R"({"path":"a","rows":[{},{"n":0}]})"), "rows.1.n: ");
  EXPECT_PRED2(contains, problem(kSchema, R"({"path":"a","rows":[{"n":"1"}]})"), "rows.0.n: ");
  EXPECT_PRED2(contains, problem(kSchema, "[]"), "must be a JSON object");
}

TEST(Schema, ManyProblemsGiveAShortMessage) {
  const Array items(1000, Json("x"));
  const auto checked = check_arguments(object(R"({"properties":{"a":{"items":{"type":"null"}}}})"),
                                       Object{{"a", items}});
  ASSERT_FALSE(checked);
  EXPECT_LT(checked.error().message.size(), 2000);
}

TEST(Schema, AppliesRecursiveDefinitionsAtEveryDepth) {
  constexpr std::string_view kSchema = R"({"$schema":"https://json-schema.org/draft/2020-12/schema",
    "$ref":"#/$defs/a~1b%20c","$defs":{"a/b c":{"type":"object",
    "properties":{"name":{"type":"string"},"kids":{"items":{"$ref":"#/$defs/a~1b%20c"}}}}}})";
  EXPECT_EQ(fault(kSchema), "");
  EXPECT_EQ(problem(kSchema, R"({"kids":[{"kids":[{"name":"x"}]}]})"), "");
  EXPECT_PRED2(contains, problem(kSchema, R"({"kids":[{"kids":[{"name":1}]}]})"),
               "kids.0.kids.0.name");
}

TEST(Schema, TakesWhatNewerAndOlderDraftsWrite) {
  constexpr std::string_view kSchema = R"({"id":"urn:x","properties":{
    "pair":{"prefixItems":[{"type":"string"},{"type":"integer"}],"items":false},
    "n":{"minimum":0,"exclusiveMinimum":true,"description":null},"day":{"format":"date"},
    "map":{"patternProperties":{"^x":{}},"additionalProperties":false}}})";
  EXPECT_EQ(problem(kSchema, R"({"pair":["a",1],"n":1,"day":"soon","map":{"x1":1}})"), "");
  EXPECT_NE(problem(kSchema, R"({"pair":[1,1]})"), "");
  EXPECT_NE(problem(kSchema, R"({"pair":["a",1,2]})"), "");
}

TEST(Schema, RefusesReferencesThatCannotBeFollowed) {
  EXPECT_PRED2(contains, fault(R"({"$ref":"other.json#/a"})"), "nothing is fetched");
  EXPECT_PRED2(contains, fault(R"({"$ref":"#/$defs/none"})"), "points at nothing");
  EXPECT_PRED2(contains, fault(R"({"anyOf":[{"$ref":"#"}]})"), "leads back to itself");
  EXPECT_NE(fault(R"({"type":"strung"})"), "");
  EXPECT_EQ(problem(R"({"$ref":"#","required":["a"]})", "{}"), "");
}

TEST(Schema, ReferencesThatMultiplyAreNotWrittenOutForEver) {
  std::string definitions = R"("d40":{})";
  for (int i = 0; i < 40; ++i) {
    definitions +=
        fmt::format(R"(,"d{0}":{{"allOf":[{{"$ref":"#/d{1}"}},{{"$ref":"#/d{1}"}}]}})", i, i + 1);
  }
  EXPECT_EQ(problem(R"({"$ref":"#/d0",)" + definitions + "}", "{}"), "");
}

TEST(Schema, APatternIsSafeOnLongText) {
  constexpr std::string_view kSchema = R"({"properties":{"a":{"pattern":"^(a|b)*$"}}})";
  EXPECT_EQ(problem(kSchema, R"({"a":")" + std::string(1'000'000, 'a') + "\"}"), "");
  EXPECT_PRED2(contains, problem(kSchema, R"({"a":"abc"})"), "should match ^(a|b)*$");
  EXPECT_EQ(problem(R"({"properties":{"a":{"pattern":"^.$"}}})", R"({"a":"é"})"), "");
}

TEST(Pattern, GivesUpOnEndlessBacktrackingAndRefusesBadSyntax) {
  EXPECT_EQ(Pattern::parse("^(a+)+$")->is_in(std::string(100, 'a') + "!"), std::nullopt);
  EXPECT_FALSE(Pattern::parse("(a"));
  EXPECT_FALSE(Pattern::parse(std::string(4000, '(') + std::string(4000, ')')));
}

}  // namespace
}  // namespace berth
